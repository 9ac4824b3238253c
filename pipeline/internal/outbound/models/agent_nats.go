package models

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/tracing"
	"github.com/turngate/turngate/responder"
)

// NATSAgent is the user's own agent, behind a subject.
type NATSAgent struct {
	Conn        *nats.Conn
	Namespace   names.Namespace
	ParseCommit CommitParser
}

// Answer implements [responder.Model].
func (a NATSAgent) Answer(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
	request, err := agentRequestOf(turn).within(int(a.Conn.MaxPayload()) - headerRoom)
	if err != nil {
		return responder.Answer{}, err
	}
	preview := &screen{to: turn}
	msg, err := a.ask(ctx, request, preview)
	switch {
	case errors.Is(err, nats.ErrMaxPayload):
		err = errors.New("the turn is over NATS's max_payload; raise that, or send attachments by url")
		return responder.Answer{}, &journal.CallError{Cause: journal.TooLong, Err: err}
	case err != nil:
		_ = a.Conn.Publish(a.Namespace.Cancel(turn.Draft), []byte(turn.Draft)) // Its claim would be refused anyway.
		return responder.Answer{}, fmt.Errorf("ask the agent: %w", stream.Translate(err))
	case len(msg.Data) == 0 && msg.Header.Get("Status") == "503": // That is the server's own answer.
		return responder.Answer{}, fmt.Errorf("no agent is subscribed to %s", a.Namespace.Agent())
	}
	if code := msg.Header.Get(micro.ErrorCodeHeader); code != "" {
		status, _ := strconv.Atoi(code)
		refused := refusalOf(status, http.Header(msg.Header), msg.Data)
		if description := msg.Header.Get(micro.ErrorHeader); description != "" {
			refused.messages = slices.Insert(refused.messages, 0, description)
		}
		return responder.Answer{}, refused.asError(refused.ofAgent(), "")
	}
	if err := streamError(withoutBOM(msg.Data)); err != nil && preview.all.Len() > 0 {
		return responder.Answer{}, err
	}
	answer, err := agentAnswer(withoutBOM(msg.Data), a.ParseCommit)
	preview.finish(answer.Text)
	return answer, err
}

// headerRoom is the part of a payload that is left for the headers of a trace.
const headerRoom = 1 << 10

// within encodes a request, without as many of its oldest memories as keep it from fitting a size.
func (r agentRequest) within(size int) ([]byte, error) {
	data, err := jsontext.Marshal(r)
	excess := len(data) - size
	if excess <= 0 {
		return data, err
	}
	for i := 0; i < len(r.History) && excess > 0; i++ {
		excess -= len(r.History[i].Memory)
		r.History[i].Memory = nil
	}
	return jsontext.Marshal(r)
}

// ask previews the replies that are deltas, and returns the first that is not.
func (a NATSAgent) ask(ctx context.Context, request []byte, preview *screen) (*nats.Msg, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	replies := make(chan *nats.Msg)
	inbox, err := a.Conn.Subscribe(a.Conn.NewInbox(), func(msg *nats.Msg) {
		select {
		case replies <- msg:
		case <-ctx.Done():
		}
	})
	if err != nil {
		return nil, err
	}
	defer func() { _ = inbox.Unsubscribe() }()
	question := &nats.Msg{Subject: a.Namespace.Agent(), Reply: inbox.Subject, Header: tracing.Of(ctx).AddTo(nil), Data: request}
	pieces := &jsontext.Series{Path: agentWords}
	for err = a.Conn.PublishMsg(question); err == nil; {
		select {
		case msg := <-replies:
			words, isDelta := deltaIn(pieces, withoutBOM(msg.Data))
			if !isDelta {
				return msg, nil
			}
			err = preview.add(words)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return nil, err
}
