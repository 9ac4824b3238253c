package models

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"path"
	"strings"

	"github.com/turngate/turngate/responder"
)

// anthropicMaxTokens is needed because that API has no default.
const anthropicMaxTokens = 4096

// Anthropic is Anthropic's Messages API.
type Anthropic struct{ Provider }

type anthropicBlock struct {
	Type   string          `json:"type"`
	Text   string          `json:"text,omitempty"`
	Source anthropicSource `json:"source,omitzero"`
}

type anthropicSource struct {
	Type      string `json:"type"`
	URL       string `json:"url,omitempty"`
	MediaType string `json:"media_type,omitempty"`
	Data      []byte `json:"data,omitempty"`
}

func anthropicBlockOf(part responder.Part) anthropicBlock {
	switch image := part.Image; {
	case image == nil:
		return anthropicBlock{Type: "text", Text: part.Text}
	case image.URL != "":
		return anthropicBlock{Type: "image", Source: anthropicSource{Type: "url", URL: image.URL}}
	default:
		return anthropicBlock{Type: "image", Source: anthropicSource{Type: "base64", MediaType: image.Type, Data: image.Data}}
	}
}

type anthropicRequest struct {
	Model     string                        `json:"model"`
	MaxTokens int                           `json:"max_tokens"`
	System    string                        `json:"system,omitempty"`
	Messages  []chatMessage[anthropicBlock] `json:"messages"`
}

type anthropicResponse struct {
	Content    []struct{ Type, Text string }
	StopReason string `json:"stop_reason"`
	Usage      *struct {
		Input        int `json:"input_tokens"`
		CacheWritten int `json:"cache_creation_input_tokens"`
		CacheRead    int `json:"cache_read_input_tokens"`
		Output       int `json:"output_tokens"`
	}
}

// Answer implements [responder.Model].
func (a Anthropic) Answer(ctx context.Context, turn responder.Turn) (answer responder.Answer, err error) {
	request := anthropicRequest{Model: a.Name, MaxTokens: cmp.Or(a.MaxTokens, anthropicMaxTokens), System: turn.System}
	turn.System = "" // It is no message here.
	request.Messages = chatMessages(turn, a.TextOnly, anthropicBlockOf)
	base := a.URL
	if path.Base(base.Path) != "v1" { // Anthropic's own SDKs take the URL without it.
		base = base.JoinPath("v1")
	}
	header := http.Header{"Anthropic-Version": {"2023-06-01"}, "X-Api-Key": {a.Key}}
	response, err := post[anthropicResponse](ctx, a.Provider, base.JoinPath("messages"), header, request)
	if err != nil {
		return answer, err
	}
	if usage := response.Usage; usage != nil {
		answer.Usage = &responder.Usage{Input: usage.Input + usage.CacheWritten + usage.CacheRead, Output: usage.Output}
	}
	if response.Content == nil {
		return answer, errors.New("the model's answer has no content")
	}
	var text strings.Builder
	for _, block := range response.Content {
		if block.Type == "text" {
			text.WriteString(block.Text)
		}
	}
	answer.Text = text.String()
	return answer, cutOff(answer.Text, response.StopReason, "max_tokens", "refusal", "model_context_window_exceeded")
}
