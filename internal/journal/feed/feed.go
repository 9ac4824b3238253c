// Package feed carries live events of turns. They are not stored, and may be lost.
package feed

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// Kind is what happened.
type Kind string

// The kinds of event, in the order of a turn.
const (
	Waiting    Kind = "waiting"
	Generating Kind = "generating"
	Delta      Kind = "delta"
	Retracted  Kind = "retracted"
	Discarded  Kind = "discarded"
	Replied         = Kind(journal.Replied)
	Silent          = Kind(journal.Silent)
	Failed          = Kind(journal.Failed)
	Withdrawn       = Kind(journal.Withdrawn)
	Stopped         = Kind(journal.Stopped)
	TakenOver       = Kind(journal.TakenOver)
)

// Changed is no step of a turn. It says that a message has been edited or deleted, or the conversation paused, resumed or erased.
const Changed Kind = "changed"

// EndsTurn reports whether the event tells of an outcome.
func (k Kind) EndsTurn() bool {
	return slices.Contains([]Kind{Replied, Silent, Failed, Withdrawn, Stopped, TakenOver}, k)
}

// Event is one step of a turn.
type Event struct {
	Kind      Kind      `json:"event"`
	At        time.Time `json:"at"`
	Due       time.Time `json:"due,omitzero"`
	Attempt   int       `json:"attempt,omitempty"`
	Draft     string    `json:"draft,omitempty"`
	Index     int       `json:"index,omitempty"` // of a delta within its draft
	Answers   []string  `json:"answers,omitempty"`
	Text      string    `json:"text,omitempty"`
	Overtaken bool      `json:"overtaken,omitempty"`
	Truncated bool      `json:"truncated,omitempty"`
	Reason    string    `json:"reason,omitempty"`
}

// Feed is the events of one namespace.
type Feed struct {
	Conn      *nats.Conn
	Namespace names.Namespace
}

// Publish sends an event if it can.
func (f Feed) Publish(key names.Key, event Event) {
	if data, err := jsontext.Marshal(event); err == nil {
		_ = f.Conn.Publish(f.Namespace.Event(key), data)
	}
}

// Probe publishes an event, and has NATS report on a subject if it found no subscriber for it on any server.
// The report comes only to this connection, which must be subscribed to that subject.
func (f Feed) Probe(key names.Key, event Event, reportTo string) {
	if data, err := jsontext.Marshal(event); err == nil {
		_ = f.Conn.PublishRequest(f.Namespace.Event(key), reportTo, data)
	}
}

// HadNoWatcher tells NATS's report on a [Feed.Probe] from a subscriber's answer, such as that of a stream which stores events.
func HadNoWatcher(report *nats.Msg) bool { return report.Header.Get("Status") == "503" }

// watcherBuffer is how many events a watcher may fall behind before it misses some.
const watcherBuffer = 64

// Watch returns a conversation's events from now until ctx ends. The channel is never closed.
func (f Feed) Watch(ctx context.Context, key names.Key) (<-chan Event, error) {
	events := make(chan Event)
	sub, err := f.Conn.Subscribe(f.Namespace.Event(key), func(msg *nats.Msg) {
		var event Event
		if json.Unmarshal(msg.Data, &event) == nil {
			select {
			case events <- event:
			case <-ctx.Done():
			}
		}
	})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() })
	return events, errors.Join(sub.SetPendingLimits(watcherBuffer, limits.WatcherBytes), f.Conn.FlushTimeout(limits.NATSTimeout))
}

// Preview is the words of a draft that a watcher may show. The zero value has none.
type Preview struct {
	Text  string
	draft string
	next  int
}

// Apply takes the next event. A preview stops growing once a delta has been missed, since its words would have a hole.
func (p *Preview) Apply(event Event) {
	switch {
	case event.Kind == Waiting, event.Kind == Changed:
	case event.Kind != Delta:
		*p = Preview{}
	case event.Index == 0:
		*p = Preview{Text: event.Text, draft: event.Draft, next: 1}
	case event.Draft == p.draft && event.Index == p.next:
		p.Text, p.next = p.Text+event.Text, p.next+1
	}
}
