package models

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"sync/atomic"

	"github.com/turngate/turngate/responder"
)

// OpenAI is any endpoint that speaks OpenAI's chat completions.
type OpenAI struct {
	Provider
	// newLimitField is set once the endpoint has refused max_tokens.
	newLimitField atomic.Bool
}

type openAIPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
}

func openAIPartOf(part responder.Part) openAIPart {
	if part.Image == nil {
		return openAIPart{Type: "text", Text: part.Text}
	}
	image := openAIPart{Type: "image_url"}
	image.ImageURL.URL = cmp.Or(part.Image.URL, "data:"+part.Image.Type+";base64,"+base64.StdEncoding.EncodeToString(part.Image.Data))
	return image
}

type openAIRequest struct {
	Model               string        `json:"model"`
	Messages            []chatMessage `json:"messages"`
	MaxTokens           int           `json:"max_tokens,omitempty"`
	MaxCompletionTokens int           `json:"max_completion_tokens,omitempty"`
}

type openAIResponse struct {
	Choices []struct {
		Message *struct {
			Content   answerText
			Refusal   string
			ToolCalls []json.RawMessage `json:"tool_calls"`
		}
		FinishReason string `json:"finish_reason"`
	}
	Usage tokenCounts
}

// Answer implements [responder.Model].
func (o *OpenAI) Answer(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
	res, err := o.negotiate(ctx, chatMessages(turn, o.TextOnly, openAIPartOf))
	if err != nil {
		return responder.Answer{}, err
	}
	body, err := decode[openAIResponse](res.body)
	if refused := res.refusal(); refused != nil {
		err = refused.asError(refused.ofModel(o.MaxTokens), o.Key)
	}
	if err != nil {
		return responder.Answer{Usage: body.usage()}, err
	}
	return body.answer(o.MaxTokens)
}

// negotiate sends the limit in the field that worked last, and in the other if
// that is refused. No field suits all endpoints, and a host name does not tell
// which one is behind it. max_tokens comes first because a server that lacks it
// says so, while Ollama silently ignores max_completion_tokens.
func (o *OpenAI) negotiate(ctx context.Context, messages []chatMessage) (response, error) {
	useNew := o.newLimitField.Load()
	res, fieldRefused, err := o.send(ctx, messages, useNew)
	if !fieldRefused {
		return res, err
	}
	res, fieldRefused, err = o.send(ctx, messages, !useNew)
	if !fieldRefused {
		o.newLimitField.Store(!useNew)
	}
	return res, err
}

func (o *OpenAI) send(ctx context.Context, messages []chatMessage, useNew bool) (res response, fieldRefused bool, err error) {
	request := openAIRequest{Model: o.Name, Messages: messages}
	field := "max_tokens"
	if useNew {
		field = "max_completion_tokens"
		request.MaxCompletionTokens = o.MaxTokens
	} else {
		request.MaxTokens = o.MaxTokens
	}
	res, err = post(ctx, o.Provider, o.URL.JoinPath("chat/completions"), o.bearer(), request)
	return res, err == nil && o.MaxTokens > 0 && res.refusal().ofField(field), err
}

func (r openAIResponse) usage() *responder.Usage {
	return r.Usage.usage("prompt_tokens", "completion_tokens")
}

func (r openAIResponse) answer(maxTokens int) (responder.Answer, error) {
	c := completion{usage: r.usage()}
	if len(r.Choices) == 0 {
		return responder.Answer{Usage: c.usage}, errors.New("the model's answer has no choices")
	}
	message := r.Choices[0].Message
	c.reason = r.Choices[0].FinishReason
	if endingOf(c.reason) == finished && message != nil && len(message.ToolCalls) > 0 {
		c.reason = "tool_calls" // Some servers say "stop" all the same.
	}
	c.ending = endingOf(c.reason)
	if c.ending == outOfTokens && r.stoppedShortOf(maxTokens) {
		c.ending = outOfContext
	}
	if message != nil {
		c.text = cmp.Or(string(message.Content), message.Refusal)
	} else if c.ending == finished {
		return responder.Answer{Usage: c.usage}, errors.New("the model's answer has no message in its choices")
	}
	return c.answer()
}

// stoppedShortOf reports whether an answer that ended for "length" did not reach
// the limit that was asked for, which leaves the context window as the cause.
func (r openAIResponse) stoppedShortOf(maxTokens int) bool {
	usage := r.usage()
	if usage == nil || usage.Input == 0 {
		return false
	}
	// Gemini counts reasoning only in the total, and stops a few tokens early.
	written := max(usage.Output, r.Usage["total_tokens"]-usage.Input)
	return maxTokens == 0 || written < maxTokens*9/10
}
