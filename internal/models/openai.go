package models

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/turngate/turngate/responder"
)

// OpenAI is any endpoint that speaks OpenAI's chat completions.
type OpenAI struct {
	endpoint endpoint
	name     string
}

// NewOpenAI takes the base URL, which usually ends in /v1. A local server needs no key.
func NewOpenAI(client *http.Client, base *url.URL, name, key string) OpenAI {
	return OpenAI{endpoint: endpoint{client: client, url: base.JoinPath("chat/completions").String(), key: key}, name: name}
}

type chatMessage struct {
	Role    responder.Role `json:"role"`
	Content string         `json:"content"`
	Refusal string         `json:"refusal,omitempty"`
}

type chatRequest struct {
	Model    string        `json:"model"`
	Messages []chatMessage `json:"messages"`
}

type chatResponse struct {
	Choices []struct {
		Message      *chatMessage `json:"message"`
		FinishReason string       `json:"finish_reason"`
	} `json:"choices"`
	Usage *struct {
		PromptTokens     int `json:"prompt_tokens"`
		CompletionTokens int `json:"completion_tokens"`
	} `json:"usage"`
}

// Answer implements [responder.Model].
func (o OpenAI) Answer(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
	request := chatRequest{Model: o.name}
	for _, m := range turn.Prompt() {
		request.Messages = append(request.Messages, chatMessage{Role: m.Role, Content: m.Text})
	}
	body, err := json.Marshal(request)
	if err != nil {
		return responder.Answer{}, err
	}
	header := http.Header{}
	if o.endpoint.key != "" {
		header.Set("Authorization", "Bearer "+o.endpoint.key)
	}
	if body, err = o.endpoint.post(ctx, header, body); err != nil {
		return responder.Answer{}, err
	}
	var response chatResponse
	if err := json.Unmarshal(body, &response); err != nil {
		return responder.Answer{}, fmt.Errorf("the model's answer is not a chat completion: %w", err)
	}
	return response.answer()
}

func (r chatResponse) answer() (responder.Answer, error) {
	var answer responder.Answer
	if r.Usage != nil {
		answer.Usage = &responder.Usage{Input: r.Usage.PromptTokens, Output: r.Usage.CompletionTokens}
	}
	if len(r.Choices) == 0 || r.Choices[0].Message == nil {
		return answer, errors.New("the model's answer has no message in its choices")
	}
	choice := r.Choices[0]
	answer.Text = cmp.Or(choice.Message.Content, choice.Message.Refusal)
	// A model that was cut off did not choose to be silent.
	if strings.TrimSpace(answer.Text) == "" && (choice.FinishReason == "length" || choice.FinishReason == "content_filter") {
		return answer, responder.Permanent(fmt.Errorf("the model stopped before it said anything (finish_reason %s)", choice.FinishReason))
	}
	return answer, nil
}
