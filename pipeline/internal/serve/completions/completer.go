package completions

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/responder"
)

// forwarder is a model that takes a request as it is.
type forwarder interface {
	Forward(ctx context.Context, fields map[string]json.RawMessage) (responder.Answer, json.RawMessage, error)
}

// tunable is a chat model that takes only a turn, and some of a request's parameters.
type tunable interface {
	With(parameters map[string]json.RawMessage) (responder.Model, error)
	// Presets reports whether the model has a value of its own for a parameter that a request leaves out.
	Presets(name string) bool
}

// Completer answers requests with a bot's model. One that is neither a forwarder nor tunable is an agent.
type Completer struct {
	Model responder.Model
	// Name is what clients know the model by.
	Name   string
	Holder Holder
}

// Check reports what the model cannot be given of a request.
func (c Completer) Check(r Request) error {
	if len(r.Messages) == 0 {
		return errNoMessages
	}
	if _, takesAll := c.Model.(forwarder); takesAll {
		return nil
	}
	_, _, err := c.translate(r, responder.Turn{}, "")
	return err
}

// Complete drafts the answer to a burst of requests, oldest first. The completion is nil if the answer says it all.
func (c Completer) Complete(ctx context.Context, turn responder.Turn, burst []journal.Request) (responder.Answer, json.RawMessage, error) {
	r, err := c.gather(ctx, turn.Conversation, burst)
	if err != nil {
		return responder.Answer{}, nil, err
	}
	answer, completion, err := c.ask(ctx, r, turn, burst[0].Follows)
	answer.Usage = r.withEstimate(answer.Usage, turn.System)
	if code, refused := refusalCode(err); refused {
		// The error loses its cause, for which the worker would try a shorter prompt. Only the caller can shorten this one.
		return answer, encoded(stored{Refusal: code}), responder.Permanent(errors.New(err.Error()))
	}
	return answer, completion, err
}

// gather returns the newest request, with what the earlier ones that still wait have said.
// It has that already, unless they came at the same moment.
func (c Completer) gather(ctx context.Context, conversation string, burst []journal.Request) (all Request, _ error) {
	for i, each := range burst {
		r, err := c.Holder.Fetch(ctx, conversation, each.Digest)
		switch {
		case err == nil:
			all = r.After(all)
		case !errors.Is(err, journal.ErrAbandoned), i == len(burst)-1:
			return all, err
		}
	}
	return all, nil
}

func (c Completer) ask(ctx context.Context, r Request, turn responder.Turn, follows string) (responder.Answer, json.RawMessage, error) {
	if model, takesAll := c.Model.(forwarder); takesAll {
		return model.Forward(ctx, r.fields(turn.System))
	}
	model, turn, err := c.translate(r, turn, follows)
	if err != nil { // The worker that took the request has another model.
		return responder.Answer{}, nil, &journal.CallError{Cause: journal.Rejected, Err: err}
	}
	answer, err := model.Answer(ctx, turn)
	return answer, nil, err
}

// translate returns the model and the turn that do what a request asks, for a model that cannot take the request itself.
func (c Completer) translate(r Request, turn responder.Turn, follows string) (responder.Model, responder.Turn, error) {
	parameters := r.parameters()
	if chatModel, isChatModel := c.Model.(tunable); isChatModel {
		for _, name := range []string{"temperature", "top_p"} {
			if value := r.others[name]; value != nil && chatModel.Presets(name) { // Even OpenAI's default then asks for something.
				parameters[name] = value
			}
		}
		model, err := chatModel.With(parameters)
		if err != nil {
			return nil, turn, err
		}
		turn, err = r.asTurn(turn, follows)
		return model, turn, err
	}
	if len(parameters) > 0 {
		return nil, turn, cannot(fmt.Sprintf("%.40q", slices.Min(slices.Collect(maps.Keys(parameters)))))
	}
	turn, err := r.asTurn(turn, follows)
	for i, line := range turn.History { // An agent's history only names its files.
		turn.History[i].Attachments = chat.NamesOf(line.Attachments)
	}
	return c.Model, turn, err
}

// refusalCode returns OpenAI's code for an error that is the fault of the request.
func refusalCode(err error) (code string, refused bool) {
	call, _ := errors.AsType[*journal.CallError](err)
	switch {
	case errors.Is(err, responder.ErrTooLong), call != nil && call.Cause == journal.TooLong:
		return "context_length_exceeded", true
	case call != nil && call.Cause == journal.Rejected && !call.MayPass:
		return "invalid_request", true
	}
	return "", false
}
