package turn

import (
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/window"
	"github.com/turngate/turngate/kv"
)

// Choose asks the learner to take Messages in order, starting from Habit. Report with [Decider.Chose].
type Choose struct {
	Habit    window.Habit
	Messages []window.Message
}

func (Choose) isStep() {}

// Chose takes the habit after a [Choose], and returns the window that results.
func (t *Decider) Chose(habit window.Habit) kv.Timer {
	t.chosen = habit
	return t.window()
}

// habit is the conversation's newest: this decider's own, or else the one in the last outcome.
func (t *Decider) habit() window.Habit {
	if stored := t.log.Last.Outcome.Habit; t.policy.Adaptive && stored.Usable() && stored.Seq > t.chosen.Seq && stored.Seq <= t.log.Last.Seq {
		return stored
	}
	return t.chosen
}

// habitToStore is what an outcome carries forward.
func (t *Decider) habitToStore() window.Habit {
	if habit := t.habit(); habit.Usable() {
		return habit
	}
	return window.Habit{}
}

// forgetHabit acts on the reset that begins an erase, so that no later outcome has the habit.
func (t *Decider) forgetHabit(entry journal.Entry) {
	if c, _ := entry.Body.(journal.Control); c.Erases() {
		t.chosen = window.Habit{Seq: entry.Seq}
	}
}

// unlearned is the pending messages that the habit does not reflect yet. Wake-ups, retries and tools' results say nothing about the writer.
func (t *Decider) unlearned() (messages []window.Message) {
	if !t.policy.Adaptive {
		return nil
	}
	known := t.habit().Seq
	for _, in := range t.log.Pending {
		if in.Seq > known && in.Wake == nil && in.Retry.Seq == 0 && !in.Request.AtOnce {
			messages = append(messages, window.Message{Seq: in.Seq, At: in.At, Shape: journal.ShapeOf(in.Message)})
		}
	}
	return messages
}

// learnedDue is when the window that was chosen for the newest message closes, and why. The reason is empty if none was chosen.
func (t *Decider) learnedDue(opened time.Time, newest ledger.Input) (due time.Time, why string) {
	habit := t.habit()
	if habit.Seq != newest.Seq {
		return time.Time{}, ""
	}
	due = Earlier(newest.At.Add(habit.Window(t.policy.Quiet)), opened.Add(t.policy.MaxWait))
	if t.log.Active.After(newest.At) { // Typing and edits extend it as they do a fixed window.
		due = Later(due, t.policy.due(opened, t.log.Active))
	}
	return due, habit.Why(t.policy.Quiet)
}
