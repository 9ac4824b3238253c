package sim

import (
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/responder/internal/turn"
)

const longestSend = 20 * time.Millisecond

// receiver takes every reply in a number of pieces.
type receiver struct {
	name   string
	pieces int
}

var receiverSets = [][]receiver{
	{{"stream", 1}},
	{{"stream", 1}, {"webhook", 1}},
	{{"stream", 1}, {"chat", 3}},
	{{"chat", 2}, {"webhook", 1}},
}

// deliver follows responder's deliver.go.
func (s *session) deliver(step turn.Deliver) {
	s.sending = s.chat.check.delivering(step, s.wrote)
	parts := step.Done
	var retryAfter time.Duration
	for _, r := range s.w.receivers {
		index, wanted := turn.NextPiece(parts, r.name, r.pieces)
		if !wanted {
			continue
		}
		part, wait := s.send(piece{r.name, index})
		parts, retryAfter = append(parts, part), max(retryAfter, wait)
		if next, more := turn.NextPiece(parts, r.name, r.pieces); more && part.Done() {
			parts = append(parts, journal.Part{Receiver: r.name, Index: next, Result: journal.Partial})
		}
		if parts[len(parts)-1].Result == journal.Partial {
			break
		}
	}
	s.turn.Sent(parts, retryAfter, s.w.time())
}

func (s *session) send(p piece) (part journal.Part, retryAfter time.Duration) {
	w := s.w
	part = journal.Part{Receiver: p.receiver, Index: p.index, Result: journal.Delivered}
	if w.suffers(sendError, p.receiver) {
		part.Result, retryAfter = pick(w.world, journal.Undelivered, journal.Unknown, journal.Partial), pick(w.world, 0, time.Second, 6*time.Second)
		part.Permanent = part.Result == journal.Undelivered && w.chance(0.3)
	}
	if w.trace != nil {
		s.note("sends %s", describeParts([]journal.Part{part}))
	}
	s.sending.sent(p, part.Result)
	w.tempt(w, s.chat)
	s.sleep(w.upTo(longestSend))
	return part, retryAfter
}
