package models

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/responder"
)

// forwardedRequest is the fields of an OpenAI client's request, as it wrote them.
type forwardedRequest = map[string]json.RawMessage

// Forward sends a client's own request to this model, and returns the whole completion beside the answer.
// It asks for no stream, since nothing is handed on before the commit.
func (o *OpenAI) Forward(ctx context.Context, fields map[string]json.RawMessage) (responder.Answer, json.RawMessage, error) {
	request := maps.Clone(fields)
	request["model"], _ = json.Marshal(o.Name) // A string cannot fail.
	delete(request, "stream")
	delete(request, "stream_options")
	maxTokens := o.MaxTokens
	ownLimit := isSet(request["max_tokens"]) || isSet(request["max_completion_tokens"])
	if ownLimit {
		maxTokens = 0
	}
	res, err := o.postLimited(ctx, request, maxTokens)
	if err != nil {
		return responder.Answer{}, nil, err
	}
	if refused := res.refusal(); refused != nil {
		next := refused.ofModel(maxTokens)
		if next.check == limitSetting && ownLimit {
			next = remedy{cause: journal.Rejected}
		}
		return responder.Answer{}, nil, refused.asError(next, o.Key)
	}
	body, err := decodeWhole[openAIResponse](res.body, "choices")
	if err != nil {
		return responder.Answer{}, nil, err
	}
	c := body.completion(maxTokens)
	if c.lacks != "" || c.ending == interrupted { // Any other ending is the caller's to judge.
		_, err := c.answer()
		return responder.Answer{Usage: c.usage}, nil, cmp.Or(err, unusable(fmt.Errorf("the model's answer has no %s", c.lacks)))
	}
	text, _ := withoutReasoning(c.text)
	truncated := c.ending == outOfTokens || c.ending == outOfContext
	return responder.Answer{Text: text, Usage: c.usage, Truncated: truncated}, res.body, nil
}

// postLimited adds a limit on the answer, unless that is 0, under whichever name the endpoint takes.
func (o *OpenAI) postLimited(ctx context.Context, request forwardedRequest, maxTokens int) (response, error) {
	send := func(d dialect) (response, error) {
		limited := maps.Clone(request)
		if maxTokens > 0 {
			limited[d.limitField()] = json.RawMessage(strconv.Itoa(maxTokens))
		}
		return post(ctx, o.Provider, o.URL.JoinPath("chat/completions"), o.bearer(), limited, readWhole)
	}
	d := *cmp.Or(o.dialect.Load(), o.firstDialect())
	res, err := send(d)
	if err != nil || maxTokens == 0 || !res.refusal().ofField(d.limitField()) {
		return res, err
	}
	return send(dialect{newLimitField: !d.newLimitField})
}

// anthropicParameters are those of OpenAI's that the Messages API has too.
var anthropicParameters = []string{"temperature", "top_p", "top_k", "stop", "max_tokens", "max_completion_tokens"}

// With returns the model as an OpenAI client's parameters set it, or an error that names one that it cannot be given.
func (a *Anthropic) With(parameters map[string]json.RawMessage) (responder.Model, error) {
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if !slices.Contains(anthropicParameters, name) {
			return nil, fmt.Errorf("an Anthropic model cannot be given %.40q, but only %s; leave that out, or use TURNGATE_MODEL_KIND=openai", name, strings.Join(anthropicParameters, ", "))
		}
	}
	var given struct {
		sampling
		Stop                stopSequences
		MaxTokens           int `json:"max_tokens"`
		MaxCompletionTokens int `json:"max_completion_tokens"`
	}
	encoded, _ := json.Marshal(parameters) // They were decoded from JSON.
	if err := json.Unmarshal(encoded, &given); err != nil {
		return nil, jsontext.Describe(err)
	}
	request := anthropicRequest{sampling: given.sampling, Stop: given.Stop, MaxTokens: cmp.Or(given.MaxCompletionTokens, given.MaxTokens)}
	return responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		return a.answer(ctx, turn, request)
	}), nil
}

// stopSequences is a list in JSON, or a string for a list of one.
type stopSequences []string

func (s *stopSequences) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*s = stopSequences{one}
		return nil
	}
	return json.Unmarshal(data, (*[]string)(s))
}
