package sim

import (
	"strconv"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/responder/internal/pace"
	"github.com/turngate/turngate/responder/internal/turn"
)

// call is one run of the model.
type call struct {
	prompt  turn.Generate
	worker  string
	started time.Time // by its worker's clock
	answer  turn.Answer

	asking bool // whether it is fresh, and the session has not heard yet
	done   bool
}

func (s *session) generate(step turn.Generate) {
	w := s.w
	c := &call{prompt: step, worker: w.id, started: w.time(), answer: w.invent()}
	s.call = c
	s.turn.Began(step, c.started)
	s.chat.check.began(c, s.turn.Position())
	switch {
	case w.nonStop:
		s.later(w.modelTime, &c.done)
	case w.chance(0.25):
		s.later(w.upTo(w.modelTime), &c.asking)
	default:
		s.later(w.upTo(w.modelTime), &c.done)
	}
}

// later raises one of a call's flags.
func (s *session) later(wait time.Duration, flag *bool) {
	c := s.call
	s.w.after(wait, s.w, func() {
		if *flag = true; s.call == c {
			s.signal()
		}
	})
}

// invent gives each call a text of its own, so that a reply names the call that it came from.
func (w *worker) invent() turn.Answer {
	switch {
	case w.suffers(modelError, w.id):
		return turn.Answer{
			Error: "overloaded", Permanent: w.chance(0.3), RetryAfter: pick(w.world, 0, 0, 2*time.Second),
			Cause: pick(w.world, "", "", journal.Limited, journal.Rejected), Evidence: pace.Evidence{OthersServed: w.chance(0.5)},
		}
	case w.chance(0.05):
		return turn.Answer{}
	}
	return turn.Answer{Text: "draft " + strconv.Itoa(w.steps)}
}

func (s *session) tell(step turn.Verdict) {
	if step.Fresh {
		s.chat.check.granted(s.call)
	} else {
		s.w.reach("claim", "denied")
	}
	s.turn.Told()
	s.later(s.w.upTo(s.w.modelTime), pick(s.w.world, &s.call.done, &s.call.asking))
}

// cancel meets some models that answer all the same.
func (s *session) cancel() {
	s.turn.Cancelling()
	s.hop()
	if s.call.answer.Error == "" && s.w.chance(0.3) {
		s.returned(s.call.answer)
	} else {
		s.returned(turn.Answer{Cancelled: true})
	}
}

func (s *session) returned(answer turn.Answer) {
	if s.w.trace != nil {
		s.note("the model returns %+v", answer)
	}
	s.call = nil
	s.turn.Returned(answer, s.w.time())
}
