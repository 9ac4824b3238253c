package models

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/responder"
)

// agentRequest and agentResponse are the protocol in docs/agents.md.
type agentRequest struct {
	ID           string              `json:"id"`
	Draft        string              `json:"draft"`
	Attempt      int                 `json:"attempt"`
	Conversation string              `json:"conversation"`
	System       string              `json:"system,omitempty"`
	History      []responder.Message `json:"history"`
	Pending      []responder.Message `json:"pending"`
	MorePending  bool                `json:"more_pending"`
	Text         string              `json:"text"`
}

func agentRequestOf(t responder.Turn) agentRequest {
	return agentRequest{
		ID: t.ID, Draft: t.Draft, Attempt: t.Attempt, Conversation: t.Conversation, System: t.System,
		History: append([]responder.Message{}, t.History...), Pending: t.Pending, MorePending: t.MorePending, Text: t.Text(),
	}
}

type agentResponse struct {
	Text  *string
	Usage *responder.Usage
}

// answer takes no answer for silence that does not say so, or a bug would drop messages unseen.
func (r agentResponse) answer() (responder.Answer, error) {
	if r.Text == nil {
		return responder.Answer{Usage: r.Usage}, errors.New(`the agent's answer has no "text"; send "" to stay silent`)
	}
	return responder.Answer{Text: *r.Text, Usage: r.Usage}, nil
}

// HTTPAgent is the user's own agent, behind a URL. It learns that a draft is
// not wanted when the connection closes.
type HTTPAgent struct{ Provider }

// Answer implements [responder.Model].
func (a HTTPAgent) Answer(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
	header := http.Header{}
	if a.Key != "" {
		header.Set("Authorization", "Bearer "+a.Key)
	}
	response, err := post[agentResponse](ctx, a.Provider, a.URL, header, agentRequestOf(turn))
	if err != nil {
		return responder.Answer{}, err
	}
	return response.answer()
}

// NATSAgent is the user's own agent, behind a subject.
type NATSAgent struct {
	Conn      *nats.Conn
	Namespace names.Namespace
}

// Answer implements [responder.Model].
func (a NATSAgent) Answer(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
	request, err := journal.Marshal(agentRequestOf(turn))
	if err != nil {
		return responder.Answer{}, err
	}
	msg, err := a.Conn.RequestWithContext(ctx, a.Namespace.Agent(), request)
	switch {
	case errors.Is(err, nats.ErrMaxPayload):
		return responder.Answer{}, responder.Permanent(errors.New("the turn is over NATS's max_payload; raise that, or send attachments by url"))
	case errors.Is(err, nats.ErrNoResponders):
		return responder.Answer{}, fmt.Errorf("no agent is subscribed to %s", a.Namespace.Agent())
	case err != nil:
		_ = a.Conn.Publish(a.Namespace.Cancel(turn.Draft), []byte(turn.Draft)) // Its claim would be refused anyway.
		return responder.Answer{}, fmt.Errorf("ask the agent: %w", journal.Translate(err))
	}
	if code := msg.Header.Get(micro.ErrorCodeHeader); code != "" {
		status, _ := strconv.Atoi(code)
		return responder.Answer{}, refusal(status, http.Header(msg.Header), append([]byte(msg.Header.Get(micro.ErrorHeader)+" "), msg.Data...), "")
	}
	response, err := decode[agentResponse](msg.Data)
	if err != nil {
		return responder.Answer{}, err
	}
	return response.answer()
}
