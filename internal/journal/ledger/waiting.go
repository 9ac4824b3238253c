package ledger

import (
	"cmp"
	"slices"
	"sort"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
)

// stubText is how much of its text the stub of a pending message has.
const stubText = 128

// shelve returns as much of a message as is worth keeping while it waits. That is never
// its files, and its text only while the ledger has no more than one prompt takes.
func (l *Ledger) shelve(m journal.Message) journal.Message {
	m = m.WithoutFiles()
	switch size := wholeBytes(m); {
	case size > 0 && !m.NeedsAnswer():
		return m.Stub(limits.HistoryLineText) // That is all that the history takes of it.
	case size > 0 && l.whole+size > limits.PromptText:
		return m.Stub(stubText)
	}
	return m
}

// wholeBytes is about what making a stub of a message would save, or 0 if that is little.
func wholeBytes(m journal.Message) int {
	if size := len(m.Text) + len(m.Metadata); size > limits.SmallInput && !m.Shelved.Stub {
		return size
	}
	return 0
}

// countWhole adds up the unsettled messages that are no stubs.
func (l *Ledger) countWhole() {
	l.whole = 0
	for _, entry := range l.unsettled {
		if m, isMessage := entry.Body.(journal.Message); isMessage {
			l.whole += wholeBytes(m)
		}
	}
}

// Restore puts an entry, as it has been read again, in the place of its stub. A message is still without its files.
// It reports false if the entry is no message or say that waits.
func (l *Ledger) Restore(entry journal.Entry) bool {
	switch body := entry.Body.(type) {
	case journal.Say:
		i := saysThrough(l.says, entry.Seq) - 1
		if i < 0 || l.says[i].Seq != entry.Seq {
			return false
		}
		l.says[i].Say = body
		return true
	case journal.Message:
		i, found := slices.BinarySearchFunc(l.unsettled, entry.Seq, func(e journal.Entry, seq uint64) int { return cmp.Compare(e.Seq, seq) })
		if found {
			l.unsettled[i].Body = body.WithoutFiles()
			l.countWhole()
			l.recompute()
		}
		return found
	}
	return false
}

// applySay queues a say. Says are kept apart from the other input, which is applied again after every
// outcome. Each say has an outcome of its own, so with that the work would grow with the square of their number.
func (l *Ledger) applySay(entry journal.Entry, say journal.Say) {
	isNext := len(l.says) == 0 && len(l.Pending) == 0 && !l.Last.Owed()
	if l.shelves && !isNext && say.Weight() > 0 {
		say = say.Stub()
	}
	l.says = append(l.says, Saying{Seq: entry.Seq, At: entry.At, Say: say, before: l.sayBytes})
	l.sayBytes += say.Weight()
	l.Says, l.Newest = l.says[len(l.says)-len(l.Says)-1:], entry.Seq
}

// settleSays drops the says up to seq.
func (l *Ledger) settleSays(seq uint64) {
	settled := saysThrough(l.says, seq)
	clear(l.says[:settled])
	l.says = l.says[settled:]
}

// saysThrough is how many of some says, which are in order, come no later than seq.
func saysThrough(says []Saying, seq uint64) int {
	return sort.Search(len(says), func(i int) bool { return says[i].Seq > seq })
}

// Weights returns the [journal.Weight] of all pending messages, and of all says that are still to be sent.
func (l *Ledger) Weights() (messages, says int) {
	for _, in := range l.Pending {
		messages += in.Weight()
	}
	if len(l.Says) > 0 {
		says = l.sayBytes - l.Says[0].before
	}
	return messages, says
}
