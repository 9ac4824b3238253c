package events

import (
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/follow"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/kit/backoff"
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
	slots    chan struct{} // one for each attempt under way
	warnings rate.Sometimes
}

func newSender(r Relay) *sender {
	return &sender{Relay: r, slots: make(chan struct{}, limits.EventPosts), warnings: rate.Sometimes{Interval: time.Minute}}
}

// drain sends a conversation's entries one after another, from its first until it has no more or ctx ends.
func (s *sender) drain(ctx context.Context, waiting *queues, p pending) {
	var corrections follow.Corrections // They are kept for the whole backlog, which is then read only once for them.
	for more := true; more; p, more = waiting.pop(p.key) {
		if s.send(ctx, p, &corrections) != nil {
			return
		}
		// Waiting for the confirmation keeps a crash from repeating more than one entry of a conversation.
		acking, cancel := context.WithTimeout(context.WithoutCancel(ctx), limits.NATSTimeout)
		_ = p.msg.DoubleAck(acking) // If this is lost, the entry comes again and is acknowledged then.
		cancel()
	}
}

// send retries an entry until nothing is left to do for it. It fails only if ctx ends.
func (s *sender) send(ctx context.Context, p pending, corrections *follow.Corrections) error {
	var sent int
	for failures := 1; ; failures++ {
		err := s.attempt(ctx, p, corrections, &sent)
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		s.warnings.Do(func() {
			s.Logger.Warn("an event has not reached the observer; retrying", "conversation", p.key.Conversation(), "seq", p.seq, "error", err)
		})
		wait := backoff.Service.Delay(failures)
		if hint, ok := errors.AsType[*responder.RetryHint](err); ok {
			wait = max(wait, min(hint.Wait, limits.EventRetryAfter))
		}
		if !backoff.Wait(ctx, wait) {
			return ctx.Err()
		}
	}
}

// attempt posts the entry's events that have not been sent, and counts them in sent. It reads the entry only once
// it has a slot, so that few bodies are in memory however many conversations wait.
func (s *sender) attempt(ctx context.Context, p pending, corrections *follow.Corrections, sent *int) error {
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	events, err := s.read(ctx, p, corrections)
	if err != nil {
		return err
	}
	for ; *sent < len(events); *sent++ {
		if err := s.post(ctx, events[*sent]); err != nil {
			return err
		}
	}
	if s.isErasure(p) {
		return s.Log.RemoveErasure(ctx, p.seq)
	}
	return nil
}

func (s *sender) isErasure(p pending) bool { return p.msg.Subject() == s.Log.Namespace.Erasures() }

// read returns an entry's events, or none if it has been removed, or is to be forgotten.
func (s *sender) read(ctx context.Context, p pending, corrections *follow.Corrections) ([]event, error) {
	if s.isErasure(p) {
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
	if err := corrections.Update(ctx, s.Log, key, story.FirstNeeded(entry)); err != nil || corrections.Forgotten(entry) {
		return nil, err
	}
	return events, nil
}

// deliveredEntry reads an entry that the consumer has delivered. The consumer may be on a replica that has stored the
// entry before the stream's leader has. So the leader's "none" means removed only if it had got that far before it was asked.
func (s *sender) deliveredEntry(ctx context.Context, seq uint64) (names.Key, journal.Entry, error) {
	if key, entry, err := s.Log.Entry(ctx, seq); err != nil || key != "" {
		return key, entry, err
	}
	stored, err := s.lastStored(ctx)
	if err != nil {
		return "", journal.Entry{}, err
	}
	if stored < seq {
		return "", journal.Entry{}, errLeaderBehind
	}
	return s.Log.Entry(ctx, seq)
}

// post returns nil if the observer has taken the event, or has declined it with a 410.
func (s *sender) post(ctx context.Context, e event) error {
	body, err := jsontext.Marshal(e)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	err = s.Observer.Post(ctx, e.ID, body)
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
