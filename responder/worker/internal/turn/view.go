package turn

import (
	"slices"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/limits"
)

// lineOverhead stands for the tokens that a chat template puts around each message.
const lineOverhead = 16

// view is how much of a conversation a draft shows its model. It narrows each time that the model refuses a prompt.
type view struct {
	fit      journal.Fit
	cuts     int // how often this draft has cut the history
	textOnly bool
	forgets  bool // the images of the history are left out
	deferred int  // pending messages that are left to the next turn
}

// rememberedView is what a draft starts from: the view that worked last, unless that has expired.
func (t *Decider) rememberedView(now time.Time) view {
	if fit := t.log.Last.Outcome.Fit; now.Before(fit.Until) {
		return view{fit: fit}
	}
	return view{}
}

// worthKeeping reports whether a view that worked is one for later turns. Images take space that bytes do not measure.
func (v view) worthKeeping(inputs []ledger.Input) bool {
	return v.cuts > 0 && (v.textOnly || images(inputs) == 0)
}

// history returns the newest lines that the view allows. If it leaves any out, the rest do not begin with a reply.
func (v view) history(lines []journal.Line, inputs []ledger.Input) []journal.Line {
	start, size := len(lines), pendingSize(inputs)
	for i, line := range slices.Backward(lines) {
		if size += lineSize(line); v.fit.After != "" && line.ID == v.fit.After || v.fit.Bytes > 0 && size > v.fit.Bytes {
			return lines[start:]
		}
		if line.Role != chat.Assistant {
			start = i
		}
	}
	return lines
}

// withinMemoryBudget returns the lines with only the newest memories that fit beside their texts, and how many did not.
func (v view) withinMemoryBudget(lines []journal.Line, inputs []ledger.Input) (_ []journal.Line, leftOut int) {
	room := limits.PromptMemory
	if v.fit.Bytes > 0 {
		room = min(room, v.fit.Bytes-pendingSize(inputs)-textSize(lines))
	}
	for i, line := range slices.Backward(lines) {
		room -= line.Memory.Size
		if room >= 0 || line.Memory.Seq == 0 {
			continue
		}
		if leftOut == 0 {
			lines = slices.Clone(lines) // They are the ledger's.
		}
		lines[i].Memory = journal.MemoryRef{}
		leftOut++
	}
	return lines, leftOut
}

// shorten narrows the view after a prompt was too long, and reports whether it could.
// Earlier images go first, then the memories and the history, then the pending images, and then the later half of the messages.
func (d *draft) shorten(remembered view) bool {
	pending, history := pendingSize(d.inputs), textSize(d.history)
	for _, line := range d.history {
		history += line.Memory.Size
	}
	switch v := &d.view; {
	case d.recalled > 0:
		v.forgets = true
	case history > pending && v.cuts == 0: // A history that has just outgrown the model needs only a small cut.
		v.cutTo(pending + history*3/4)
	case history > pending:
		v.cutTo(pending + history/2)
	case history > 0:
		v.cutTo(pending)
	case d.showsImages():
		*v = view{fit: remembered.fit, textOnly: true, deferred: v.deferred}
	case len(d.inputs) > 1:
		half := len(d.inputs) / 2
		*v = view{fit: remembered.fit, forgets: v.forgets, deferred: v.deferred + len(d.inputs) - half}
		d.inputs, d.full = d.inputs[:half], true
	default:
		return false
	}
	return true
}

func (v *view) cutTo(bytes int) {
	v.fit.Bytes = bytes
	v.cuts++
}

// leaveOutSuspects narrows the view after the model refused a prompt for what is in it, and
// reports whether it could. Earlier images go first, then the pending ones, the older half of the history, and then the rest.
func (d *draft) leaveOutSuspects() bool {
	switch {
	case d.recalled > 0:
		d.view.forgets = true
	case d.showsImages():
		d.view.textOnly = true
	case len(d.history) > 0 && d.view.cuts == 0:
		d.view.cutAfter(d.history[(len(d.history)-1)/2])
	default:
		return d.leaveOutAll()
	}
	return true
}

// leaveOutAll leaves only the text of the pending messages, and reports whether that is any less.
func (d *draft) leaveOutAll() bool {
	less := d.showsImages() || len(d.history) > 0
	d.view.textOnly = true
	if len(d.history) > 0 {
		d.view.cutAfter(d.history[len(d.history)-1])
	}
	return less
}

func (v *view) cutAfter(line journal.Line) {
	v.fit.After = line.ID
	v.cuts++
}

func (d *draft) showsImages() bool { return !d.view.textOnly && images(d.inputs)+d.recalled > 0 }

// images counts the attachments that a model may be shown. One with data may be an image whatever its type says.
func images(inputs []ledger.Input) (n int) {
	for _, in := range inputs {
		for i, a := range in.Attachments {
			if a.IsImage() || a.IsText() || a.IsPDF() || len(a.Data) > 0 || in.Shelved.HasFile(i) {
				n++
			}
		}
	}
	return n
}

// recentImages returns the last few images that people have sent, newest first.
func recentImages(history []journal.Line) (files []journal.FileID) {
	for _, line := range slices.Backward(history[max(0, len(history)-limits.RecentLines):]) {
		for i, a := range slices.Backward(line.Attachments) {
			if a.IsImage() && line.Role == chat.User && len(files) < limits.RecentImages {
				files = append(files, journal.FileID{Message: line.Seq, Index: i})
			}
		}
	}
	return files
}

func lineSize(line journal.Line) int { return lineOverhead + len(line.Text) + len(line.Author) }

func textSize(lines []journal.Line) (size int) {
	for _, line := range lines {
		size += lineSize(line)
	}
	return size
}

func pendingSize(inputs []ledger.Input) (size int) {
	for _, in := range inputs {
		size += lineOverhead + len(in.Said()) + len(in.Author)
	}
	return size
}
