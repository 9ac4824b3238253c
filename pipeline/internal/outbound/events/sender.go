package events

import (
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/follow"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/kit/fair"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/responder"
)

var errLeaderBehind = errors.New("the stream's leader has not stored the entry yet")

// sender posts the events of pending entries.
type sender struct {
	Relay
	slots    *fair.Calls // one for each attempt under way
	warnings rate.Sometimes
}

func newSender(r Relay) *sender {
	slots := fair.NewCalls(limits.EventPosts, fair.NewPool(limits.HangingEvents))
	return &sender{Relay: r, slots: slots, warnings: rate.Sometimes{Interval: time.Minute}}
}

// attempt posts the entry's events that have not been sent, and counts them in sent.
func (s *sender) attempt(ctx context.Context, slot fair.Ticket, p pending, corrections *follow.Corrections, sent *int) error {
	events, err := s.read(ctx, p, corrections)
	if err != nil {
		return err
	}
	for ; *sent < len(events); *sent++ {
		if err := s.post(ctx, slot, events[*sent]); err != nil {
			return err
		}
	}
	if p.erasure {
		return s.Log.RemoveErasure(ctx, p.key, p.seq)
	}
	return nil
}

// read returns an entry's events, or none if it has been removed, or is to be forgotten.
func (s *sender) read(ctx context.Context, p pending, corrections *follow.Corrections) ([]event, error) {
	if p.erasure {
		return stamped([]event{{Type: erasureType}}, p.key, p.seq, p.at), nil
	}
	key, entry, err := s.deliveredEntry(ctx, p.seq)
	if err != nil || key != p.key {
		return nil, err
	}
	if entry.Body == nil {
		return nil, stream.ErrNewerFormat
	}
	var referenced journal.Entry
	if seq := referenceOf(entry.Body); seq > 0 {
		if referenced, err = s.Log.EntryOf(ctx, key, seq); err != nil {
			return nil, err
		}
	}
	events := eventsOf(key, entry, referenced.Body)
	if len(events) == 0 {
		return nil, nil
	}
	if err := corrections.Update(ctx, s.Log, key, story.FirstNeeded(entry)); err != nil {
		return nil, err
	}
	switch m, _ := entry.Body.(journal.Message); {
	case !corrections.Forgotten(entry):
		return events, nil
	case m.Pause && entry.Seq > corrections.Erased: // The delete of a staff reply does not end its pause.
		return events[:1], nil
	}
	return nil, nil
}

// deliveredEntry reads an entry that the consumer has delivered. The consumer may be on a replica that has stored the
// entry before the stream's leader has. So the leader's "none" means removed only if it had got that far before it was asked.
func (s *sender) deliveredEntry(ctx context.Context, seq uint64) (names.Key, journal.Entry, error) {
	if key, entry, err := s.Log.Entry(ctx, seq); err != nil || key != "" {
		return key, entry, err
	}
	if err := s.confirmStored(ctx, seq); err != nil {
		return "", journal.Entry{}, err
	}
	return s.Log.Entry(ctx, seq)
}

// confirmStored fails unless the stream's leader has got as far as seq.
func (s *sender) confirmStored(ctx context.Context, seq uint64) error {
	stored, err := s.lastStored(ctx)
	if err == nil && stored < seq {
		return errLeaderBehind
	}
	return err
}

// post returns nil if the observer has taken the event, or has declined it with a 410.
func (s *sender) post(ctx context.Context, slot fair.Ticket, e event) error {
	body, err := jsontext.Marshal(e)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	ifHanging := fair.Request{Size: max(len(body), limits.LeastEvent)}
	err = s.slots.Run(slot, ifHanging, func() error { return s.Observer.Post(ctx, e.ID, body) })
	result := "delivered"
	if hint, ok := errors.AsType[*responder.RetryHint](err); ok && hint.Never {
		result, err = "declined", nil
		s.Logger.Warn("the observer has declined an event with a 410, so it is dropped", "conversation", e.Conversation, "seq", e.Seq, "type", e.Type)
	} else if err != nil {
		result = "failed"
	}
	s.Metrics.EventPosts.WithLabelValues(result).Inc()
	return err
}
