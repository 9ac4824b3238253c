package ledger

import (
	"slices"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
)

// This file decides who waits for a human. A wait begins with a handover, or with a message that a pause keeps from
// the bot. It ends with an answer that has arrived, a dismissal, or an erase. A resume, a stop and a reset leave it.
// No function here changes the wait that it is given, since outcomes share theirs.

// wait returns the outcome's wait, without what its reply has answered by arriving.
func (e *Ending) wait() journal.Wait {
	o := &e.Outcome
	wait := o.Wait
	if isOlderFormat := o.Trail.Clear == 0 && !o.Trail.Broken; wait == nil && isOlderFormat {
		wait = waitOfFormat2(o)
	}
	if len(wait) == 0 || o.Relieves == 0 || e.Receipt.ForPerson() != journal.Delivered {
		return wait
	}
	wait = wait.Open()
	for i := range wait {
		if wait[i].Seq <= o.Relieves {
			wait[i].AnsweredBy = o.ID
		}
	}
	return wait
}

// waitOfFormat2 is as much of a wait as shows in an outcome that was stored without one: that of its own turn.
func waitOfFormat2(o *journal.Outcome) (wait journal.Wait) {
	if o.Result != journal.TakenOver && !o.Effects.Pause {
		return nil
	}
	for i, id := range o.Answers[:min(len(o.Answers), len(o.Covers))] {
		wait = withAsk(wait, journal.Ask{Seq: o.Covers[i], At: o.At, ID: id, Handover: o.Effects.Pause, Left: !o.Effects.Pause})
	}
	return wait
}

// waitAfter returns a wait after an entry of the log, apart from any messages that this keeps from the bot.
func waitAfter(wait journal.Wait, entry journal.Entry) journal.Wait {
	if len(wait) == 0 {
		return nil
	}
	switch body := entry.Body.(type) {
	case journal.Message:
		return waitAfterMessage(wait, body)
	case journal.Control:
		return waitAfterControl(wait, body)
	case journal.Bounce:
		return withEach(wait, func(a *journal.Ask) {
			if a.AnsweredBy == body.Turn {
				a.AnsweredBy = ""
			}
		})
	}
	return wait
}

func waitAfterMessage(wait journal.Wait, m journal.Message) journal.Wait {
	switch {
	case m.Staff:
		return nil
	case !m.NeedsAnswer():
		return wait
	}
	// The person has moved on from what was answered. A message that is stored again is the bot's now.
	return withEach(wait.Open(), func(a *journal.Ask) { a.Left = a.Left && a.ID != m.ID })
}

func waitAfterControl(wait journal.Wait, c journal.Control) journal.Wait {
	switch {
	case c.Erases(), c.Closes:
		return nil
	case c.Kind == journal.Dismiss:
		return slices.DeleteFunc(slices.Clone(wait), func(a journal.Ask) bool { return a.Seq <= c.Through })
	case c.Kind == journal.Delete:
		return slices.DeleteFunc(slices.Clone(wait), func(a journal.Ask) bool { return a.ID == c.ID && !a.Handover })
	}
	return wait
}

// withKept adds the messages that a pause has kept from the bot.
func withKept(wait journal.Wait, kept []Input) journal.Wait {
	for _, in := range kept {
		if in.Wake == nil {
			// An OpenAI client's request cannot be answered later, since its prompt is not stored.
			wait = withAsk(wait, journal.Ask{Seq: in.Seq, At: in.At, ID: in.ID, Left: in.Request == journal.Request{}})
		}
	}
	return wait
}

// WithHandover returns the wait after the agent has handed over in a turn. It has seen all that was left before.
func WithHandover(wait journal.Wait, inputs []Input) journal.Wait {
	last := inputs[len(inputs)-1]
	wait = withEach(wait, func(a *journal.Ask) { a.Left = false })
	return withAsk(wait, journal.Ask{Seq: last.Seq, At: last.At, ID: last.ID, Handover: true})
}

// Relieves returns the last entry that a reply to some inputs answers, or 0. A wake-up answers nobody, and a late retry nothing newer.
func Relieves(inputs []Input) uint64 {
	for _, in := range slices.Backward(inputs) {
		if in.Wake == nil && !in.Retry.Late {
			return in.Seq
		}
	}
	return 0
}

// withAsk adds the newest ask. In a full wait, the first ask keeps the person's place for those that are dropped.
func withAsk(wait journal.Wait, ask journal.Ask) journal.Wait {
	wait = append(wait.Open(), ask)
	if len(wait) > limits.Asks {
		wait = slices.Delete(wait, 1, 2)
		wait[0].ID, wait[0].Left = "", false
	}
	return wait
}

func withEach(wait journal.Wait, change func(*journal.Ask)) journal.Wait {
	wait = slices.Clone(wait)
	for i := range wait {
		change(&wait[i])
	}
	return wait
}

// Left returns the asks that the bot could still be given. It leaves out those that an answer is on its way to.
func (l *Ledger) Left() journal.Wait {
	var answered uint64
	if l.Last.Owed() {
		answered = l.Last.Outcome.Relieves
	}
	for _, say := range l.Says {
		answered = max(answered, say.Relieves())
	}
	for _, in := range l.Pending {
		if in.Wake == nil && in.Retry.Seq == 0 { // The bot is about to answer it, and has the others as history.
			answered = max(answered, in.Seq)
		}
	}
	return slices.DeleteFunc(l.Wait.Open(), func(a journal.Ask) bool { return !a.Left || a.Seq <= answered })
}

// Relieves returns the last entry that a say answers, or 0. Only staff answer, since an application says things unasked.
func (s Saying) Relieves() uint64 {
	if s.Role != chat.Staff {
		return 0
	}
	return s.Seq
}
