package ledger

import (
	"bytes"
	"slices"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
)

const (
	// smallHistory is the size up to which a history is always stored whole, since that saves a cold read its other entries.
	smallHistory = 2 << 10
	// These are about how many bytes a stored line, and a stored outcome, have beside their texts.
	lineOverhead, outcomeOverhead = 64, 512
)

// Shrink gives the next outcome a [journal.Growth] in place of its history. It leaves the history
// whole once the outcomes since the last whole one add up to its size, which bounds a cold read.
//
// It also leaves it whole after a correction, so that retention need not keep the text that was taken back.
func (l *Ledger) Shrink(o *journal.Outcome) {
	size := sizeOf(o.History) + len(o.State)
	if size <= smallHistory || len(o.History) == 0 || l.Last.Seq == 0 || len(l.corrections(o.Through)) > 0 {
		return
	}
	earlier := l.Last.lines()
	start := slices.IndexFunc(earlier, func(line journal.Line) bool { return sameLine(line, o.History[0]) })
	kept := len(earlier) - start
	if start < 0 || kept > len(o.History) || !slices.EqualFunc(earlier[start:], o.History[:kept], sameLine) {
		return
	}
	growth := journal.Growth{Base: l.Last.Seq, Kept: kept, Delivery: l.Last.Receipt.ForPerson(), Added: o.History[kept:]}
	if before := l.Last.Outcome.Growth; before != nil {
		growth.Base, growth.Bytes = before.Base, before.Bytes
	}
	if growth.Bytes += outcomeOverhead + sizeOf(growth.Added) + len(o.Text); growth.Bytes < size && !l.Last.Partial {
		o.History, o.Growth = nil, &growth
		if growth.SameState = o.State != nil && bytes.Equal(o.State, l.Last.Outcome.State); growth.SameState {
			o.State = nil
		}
	}
}

// advance moves on to the outcome at seq, and fills in its history if it has only its growth.
func (e *Ending) advance(seq uint64, o *journal.Outcome) {
	next := Ending{Seq: seq, Outcome: *o, Attempts: 1, Tried: seq}
	if growth := o.Growth; growth != nil {
		var earlier []journal.Line
		if e.Seq == o.Previous {
			e.Receipt = journal.Receipt{Result: growth.Delivery}
			earlier = e.lines()
		}
		if growth.SameState {
			next.Outcome.State = e.Outcome.State
		}
		kept := min(max(growth.Kept, 0), len(earlier))
		next.setHistory(earlier[len(earlier)-kept:], growth.Added)
		next.Partial = e.Partial || kept < growth.Kept
	}
	*e = next
}

// Size is about how many bytes an ending takes.
func (e *Ending) Size() int {
	o := &e.Outcome
	size := outcomeOverhead + sizeOf(o.History) + len(o.Text) + len(o.State) + len(o.Data) + len(o.Completion)
	for _, file := range o.Attachments {
		size += len(file.Data)
	}
	return size
}

func sizeOf(lines []journal.Line) (size int) {
	for _, line := range lines {
		size += lineOverhead*(1+len(line.Attachments)) + len(line.ID) + len(line.Text) + len(line.Author) + 2*len(line.Memory.Digest)
	}
	return size
}

func sameLine(a, b journal.Line) bool {
	sameAttachment := func(a, b chat.Attachment) bool { return a.Type == b.Type && a.Name == b.Name }
	return a.Role == b.Role && a.ID == b.ID && a.Seq == b.Seq && a.Text == b.Text && a.Delivery == b.Delivery && a.Author == b.Author &&
		a.Transcribed == b.Transcribed && a.Memory == b.Memory && slices.EqualFunc(a.Attachments, b.Attachments, sameAttachment)
}
