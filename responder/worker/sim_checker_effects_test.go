package worker_test

import (
	"cmp"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
)

// standing is what effects and controls have made of a conversation.
type standing struct {
	state       string
	pausedUntil time.Time
	handedOver  uint64 // where the last answer with a pause committed
	wake        string // the note of the wake-up that is waiting
	wakeDue     time.Time
}

func (s *standing) take(input journal.Entry) {
	switch body := input.Body.(type) {
	case journal.Wake:
		s.wake = ""
	case journal.Message:
		if !body.Staff {
			s.wake = ""
		}
	case journal.Control:
		switch {
		case body.Kind == journal.Stop:
			s.wake = ""
		case body.Kind == journal.PauseControl:
			s.wake = ""
			s.pause(input.At, body.Duration())
		case body.Kind == journal.Resume && input.Seq > s.handedOver:
			s.pausedUntil = time.Time{}
		case body.Erases():
			*s = standing{}
		case body.Kind == journal.Reset:
			s.state = ""
		}
	}
}

func (s *standing) pause(at time.Time, length time.Duration) {
	const untilResumed = 365 * 24 * time.Hour
	if until := at.Add(cmp.Or(length, untilResumed)); until.After(s.pausedUntil) {
		s.pausedUntil = until
	}
}

// took takes an input that needs an outcome.
func (k *checker) took(input journal.Entry) {
	k.inputs, k.open = append(k.inputs, input.Seq), append(k.open, input)
	k.follow(input)
}

// follow applies an input to the present standing. A message that meets a pause is taken over.
func (k *checker) follow(input journal.Entry) {
	switch input.Body.(type) {
	case journal.Message, journal.Wake:
		if input.At.Before(k.present.pausedUntil) {
			k.message(input.Seq).halted = journal.TakenOver
		}
	}
	k.present.take(input)
}

// affected applies the effects that the model asked for. They count from the outcome's Through, so later input applies on top.
func (k *checker) affected(o journal.Outcome, asked journal.Effects, committed uint64) {
	for len(k.open) > 0 && k.open[0].Seq <= o.Through {
		k.past.take(k.open[0])
		k.open = k.open[1:]
	}
	if asked.State != nil {
		k.saw("effect", "state")
		if k.past.state = string(asked.State); k.past.state == "null" {
			k.past.state = ""
		}
	}
	if asked.Pause != nil {
		k.saw("effect", "pause")
		k.past.pause(o.At, *asked.Pause)
		k.past.handedOver = committed
	}
	if asked.Wake != nil {
		k.saw("wake", "asked")
		k.past.wake, k.past.wakeDue = asked.Wake.Note, o.At.Add(asked.Wake.After)
	}
	k.present = k.past
	for _, input := range k.open {
		k.follow(input)
	}
}

// expectState checks that a call was shown the last committed state. Only a claimed call outlasts its removal.
func (k *checker) expectState(c *modelCall, claimed bool) {
	if string(c.state) != k.present.state && (!claimed || k.present.state != "") {
		k.fail(promiseWhole, "a draft stands that was shown the state %s, and not %s", c.state, cmp.Or(k.present.state, "none"))
	}
}

// woke takes a wake-up's entry. Its turn is held to the promises like that of a message, whose id is the note.
func (k *checker) woke(entry journal.Entry, wake journal.Wake) {
	var earlier *messageFacts
	for _, m := range k.messages {
		if m.id == wake.Note {
			earlier = m
		}
	}
	switch {
	case earlier != nil && earlier.ended == journal.Failed:
		k.saw("wake", "retried")
	case earlier != nil:
		k.fail(promiseWhole, "the wake-up of %s comes twice", wake.Note)
	case k.present.wake != wake.Note:
		k.fail(promiseWhole, "the wake-up of %s comes, though it was called off or never committed", wake.Note)
	case entry.At.Before(k.present.wakeDue):
		k.fail(promiseWhole, "the wake-up of %s comes early", wake.Note)
	default:
		k.saw("wake", "came")
	}
	k.messages = append(k.messages, &messageFacts{seq: entry.Seq, id: wake.Note, at: entry.At, wake: true})
}

// callOffWake ends the wake-up at seq, if there is one and the person has written since.
func (k *checker) callOffWake(seq uint64) {
	written := slices.ContainsFunc(k.messages, func(m *messageFacts) bool { return m.seq > seq && !m.staff })
	for _, m := range k.messages {
		if m.seq == seq && m.wake && written {
			k.saw("wake", "called off")
			k.end(m, journal.Noted)
		}
	}
}

// expectSaysInOrder checks that says and turns go out in the order in which each began.
func (k *checker) expectSaysInOrder(seq uint64, o journal.Outcome) {
	var next journal.Entry
	if len(k.unsaid) > 0 {
		next = k.unsaid[0]
	}
	say, waits := next.Body.(journal.Say)
	sends := o.Speaker != "" && o.Resends == 0
	switch {
	case sends && (o.Text != say.Text || o.Speaker != say.Role):
		k.fail(promiseOnce, "outcome #%d sends %q twice, out of order, or after an erase", seq, o.Text)
	case sends && slices.ContainsFunc(k.messages, func(m *messageFacts) bool { return m.waiting() && m.seq < next.Seq }):
		k.fail(promiseDelivered, "the say at #%d goes before the turn of an earlier message", next.Seq)
	case sends:
		k.saw("outcome", "said")
		k.unsaid = k.unsaid[1:]
	case !waits || len(o.Covers) == 0:
	case o.Covers[0] > next.Seq:
		k.fail(promiseDelivered, "outcome #%d goes before the say at #%d", seq, next.Seq)
	case slices.Max(o.Covers) > next.Seq:
		k.saw("outcome", "across a say")
	}
}

// draftIn returns the name of the draft that a simulated commit writes into the documents.
func draftIn(commit *journal.Outline) string {
	if commit == nil {
		return "no draft"
	}
	return commit.Writes[0].Path
}
