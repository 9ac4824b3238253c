package turn

import (
	"cmp"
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
	budget   ledger.Budget
	tight    bool // the history has no lines that are there only for the model's cache
	lowered  bool // this draft has lowered the ceiling
	cuts     int  // how often this draft has cut the history
	textOnly bool
	forgets  bool // the images of the history are left out
	reading  reading
	deferred int // pending messages that are left to the next turn
}

// rememberedView is what a draft starts from: the view that worked last, unless that has expired.
func (t *Decider) rememberedView(now time.Time) view {
	v := view{budget: t.policy.History, tight: !t.log.Warm}
	if !t.policy.ReadsFiles {
		v.reading = readsNone
	}
	if fit := t.log.Last.Outcome.Fit; now.Before(fit.Until) {
		v.fit = fit
	}
	return v
}

// worthKeeping reports whether a view that worked is one for later turns. Images take space that bytes do not measure.
func (v view) worthKeeping(inputs []ledger.Input) bool {
	return (v.cuts > 0 || v.lowered) && (v.textOnly || images(inputs) == 0)
}

// history returns the lines of a prompt, and what they lack of the budget's.
func (v view) history(heard []journal.Line, inputs []ledger.Input) ([]journal.Line, journal.LeftOut) {
	budgeted := v.budget.Within(heard)
	least := v.newest(budgeted, inputs)
	if grown := v.grown(heard, inputs); len(grown) > len(least) {
		return grown, journal.LeftOut{Lines: max(0, len(budgeted)-len(grown))}
	}
	lines, memories := v.withinMemoryBudget(least, inputs)
	return lines, journal.LeftOut{Lines: len(budgeted) - len(lines), Memories: memories}
}

// least returns the lines that a prompt has just after a cut.
func (v view) least(lines []journal.Line, inputs []ledger.Input) []journal.Line {
	return v.newest(v.budget.Within(lines), inputs)
}

// grown returns the lines from the one that the last prompt began with, or nil if those are now too many.
func (v view) grown(lines []journal.Line, inputs []ledger.Input) []journal.Line {
	if v.tight {
		return nil
	}
	if v.fit.After != "" {
		lines = view{fit: journal.Fit{After: v.fit.After}}.newest(lines, nil)
	}
	if v.fit.From != "" {
		first := slices.IndexFunc(lines, func(line journal.Line) bool { return line.ID == v.fit.From })
		lines = lines[max(first, 0):]
	}
	if promptSize(lines, inputs) > v.ceiling() {
		return nil
	}
	return lines
}

// ceiling is the size that a prompt may grow to.
func (v view) ceiling() int { return cmp.Or(v.fit.Ceiling, v.fit.Bytes, limits.PromptMemory) }

// hasSpare reports whether some of a prompt's lines are there only for the model's cache.
func (v view) hasSpare(lines []journal.Line, inputs []ledger.Input) bool {
	return !v.tight && len(lines) > len(v.least(lines, inputs))
}

// lasts reports whether a prompt is likely to begin the next one, which is so if a cut leaves room for another such turn.
func (v view) lasts(lines []journal.Line, inputs []ledger.Input) bool {
	if v.tight && !v.worthKeeping(inputs) { // The next prompt will begin with the lines that this one lacks.
		return false
	}
	least := v.least(lines, inputs)
	turn := pendingSize(inputs) + textSize(lines[max(0, len(lines)-1):]) // The last reply stands for the next.
	return v.budget.HasRoom(least, len(inputs)+1, turn) && promptSize(least, inputs)+turn <= v.ceiling()
}

// newest returns the newest lines that the fit allows. If it leaves any out, the rest do not begin with a reply.
func (v view) newest(lines []journal.Line, inputs []ledger.Input) []journal.Line {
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
// The lines that were there for the cache go first, then earlier files and images, then the memories and the
// history, then the pending files and images, and then the later half of the messages.
func (d *draft) shorten(remembered view) bool {
	pending, history := pendingSize(d.inputs), promptSize(d.history, nil)
	afresh := remembered // Once a file, an image or a message is left out, the history may fit again.
	afresh.deferred = d.view.deferred
	switch v := &d.view; {
	case v.hasSpare(d.history, d.inputs):
		d.dropSpare()
	case d.earlierReadables() > 1:
		v.reading = readsLatest
	case d.earlierReadables() == 1:
		afresh.reading = readsPending
		*v = afresh
	case len(d.recalled) > 0:
		v.forgets = true
	case history > pending && v.cuts == 0: // A history that has just outgrown the model needs only a small cut.
		v.cutTo(pending + history*3/4)
	case history > pending:
		v.cutTo(pending + history/2)
	case history > 0:
		v.cutTo(pending)
	case v.reading < readsNone && !v.textOnly && readables(d.inputs) > 0:
		afresh.reading = readsNone
		*v = afresh
	case d.showsImages():
		afresh.tight, afresh.textOnly, afresh.reading = true, true, v.reading
		*v = afresh
	case len(d.inputs) > 1:
		half := len(d.inputs) / 2
		afresh.tight, afresh.forgets = true, v.forgets
		afresh.reading = max(afresh.reading, min(v.reading, readsPending))
		afresh.deferred += len(d.inputs) - half
		*v = afresh
		d.inputs, d.full = d.inputs[:half], true
	default:
		return false
	}
	return true
}

// dropSpare leaves out the lines that are there only for the cache, and keeps later prompts below the size that was refused.
func (d *draft) dropSpare() {
	d.view.fit.Ceiling = promptSize(d.history, d.inputs) * 7 / 8
	d.view.tight, d.view.lowered = true, true
}

// cutTo lets later prompts grow by a sixth, which after a cut to three quarters is halfway to the size that was refused.
func (v *view) cutTo(bytes int) {
	v.fit.Bytes = bytes
	v.fit.Ceiling = bytes + bytes/6
	v.tight = true
	v.cuts++
}

// leaveOutSuspects narrows the view after the model refused a prompt for what is in it, and
// reports whether it could. Earlier images go first, then the pending ones, then the lines that were there for the
// cache, since a refusal of the length may have any wording, then the older half of the history, and then the rest.
func (d *draft) leaveOutSuspects() bool {
	switch {
	case len(d.recalled) > 0:
		d.view.forgets = true
	case d.showsImages():
		d.view.textOnly = true
	case d.view.hasSpare(d.history, d.inputs):
		d.dropSpare()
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

func (d *draft) showsImages() bool { return !d.view.textOnly && images(d.inputs)+len(d.recalled) > 0 }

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

// recalledImages returns the images of a history that a prompt shows again, newest first: the last few of the latest lines.
// To leave one out would change an earlier line, so those back to the oldest of a cached prompt stay until they are too many.
func recalledImages(history []journal.Line, oldestCached string) []journal.FileID {
	if oldestCached != "" {
		kept := lastImages(history, 2*limits.RecentImages)
		if i := slices.Index(kept, journal.ParseFileID(oldestCached)); i >= 0 {
			return kept[:max(i+1, len(recentImages(history)))]
		}
	}
	return recentImages(history)
}

func recentImages(history []journal.Line) []journal.FileID {
	return lastImages(history[max(0, len(history)-limits.RecentLines):], limits.RecentImages)
}

// lastImages returns the last images that people have sent, newest first.
func lastImages(history []journal.Line, most int) (files []journal.FileID) {
	for _, line := range slices.Backward(history) {
		for i, a := range slices.Backward(line.Attachments) {
			if a.IsImage() && line.Role == chat.User && len(files) < most {
				files = append(files, journal.FileID{Message: line.Seq, Index: i})
			}
		}
	}
	return files
}

func promptSize(lines []journal.Line, inputs []ledger.Input) int {
	size := textSize(lines) + pendingSize(inputs)
	for i := range lines {
		size += lines[i].Memory.Size
	}
	return size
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
