package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/names"
)

// clientKind is how a trace marks a connection of a client, as against one to another server.
const clientKind = 0

// traceEvent is one server's account of what it would have done with a message.
type traceEvent struct {
	Steps []struct {
		Type  string `json:"type"` // "in" first; then "js" for a stream, and "eg" for each way out
		Kind  int    `json:"kind"`
		Error string `json:"error"`
	} `json:"events"`
}

// isFirst reports whether the event is from the server that the worker is connected to.
func (e traceEvent) isFirst() bool { return len(e.Steps) > 0 && e.Steps[0].Kind == clientKind }

// denied reports whether the worker may not publish the message.
func (e traceEvent) denied() bool { return e.Steps[0].Error != "" }

// undelivered says why no stream would get the message. It is empty if one took it, or if it went on to another server.
func (e traceEvent) undelivered() string {
	why := "no stream listens there"
	for _, step := range e.Steps {
		if step.Type == "js" || step.Type == "eg" && step.Kind != clientKind {
			if step.Error == "" {
				return ""
			}
			why = step.Error
		}
	}
	return why
}

// trace asks the server what it would do with a message on each subject. No stream stores
// such a message and no subscriber gets it, as one would get a publish that a stream refuses.
func (s *Store) trace(ctx context.Context, subjects []string) ([]traceEvent, error) {
	conn := s.js.Conn()
	// Under the workers' own subjects, the answers also prove the permissions for those.
	answerTo := s.config.Namespace.Worker(names.NewWorker(), "trace", "")
	answers := make(chan *nats.Msg, 8*len(subjects)) // Every server on the way answers.
	sub, err := conn.ChanSubscribe(answerTo+"*", answers)
	if err != nil {
		return nil, err
	}
	defer func() { _ = sub.Unsubscribe() }() // It fails only if the connection has gone first.
	for i, subject := range subjects {
		header := nats.Header{"Nats-Trace-Dest": {answerTo + strconv.Itoa(i)}, "Nats-Trace-Only": {"true"}}
		// The server's own handlers do get it. They ignore a call with no reply subject, and progress on no message.
		if err := conn.PublishMsg(&nats.Msg{Subject: subject, Header: header, Data: []byte("+WPI")}); err != nil {
			return nil, err
		}
	}
	events := make([]traceEvent, len(subjects))
	for slices.ContainsFunc(events, func(e traceEvent) bool { return !e.isFirst() }) {
		select {
		case msg := <-answers:
			var event traceEvent
			i, err := strconv.Atoi(strings.TrimPrefix(msg.Subject, answerTo))
			if err == nil && i >= 0 && i < len(events) && json.Unmarshal(msg.Data, &event) == nil && event.isFirst() {
				events[i] = event
			}
		case <-ctx.Done():
			return nil, fmt.Errorf("NATS did not answer a trace: %w", ctx.Err())
		}
	}
	return events, nil
}
