package models

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/http"

	"github.com/turngate/turngate/responder"
)

// OpenAI is any endpoint that speaks OpenAI's chat completions.
type OpenAI struct{ Provider }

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
	Model     string                    `json:"model"`
	Messages  []chatMessage[openAIPart] `json:"messages"`
	MaxTokens int                       `json:"max_completion_tokens,omitempty"`
}

type openAIResponse struct {
	Choices []struct {
		Message      *struct{ Content, Refusal string }
		FinishReason string `json:"finish_reason"`
	}
	Usage *struct {
		PromptTokens     int `json:"prompt_tokens"`
		CompletionTokens int `json:"completion_tokens"`
	}
}

// Answer implements [responder.Model].
func (o OpenAI) Answer(ctx context.Context, turn responder.Turn) (answer responder.Answer, err error) {
	header := http.Header{}
	if o.Key != "" {
		header.Set("Authorization", "Bearer "+o.Key)
	}
	request := openAIRequest{Model: o.Name, Messages: chatMessages(turn, o.TextOnly, openAIPartOf), MaxTokens: o.MaxTokens}
	response, err := post[openAIResponse](ctx, o.Provider, o.URL.JoinPath("chat/completions"), header, request)
	if err != nil {
		return answer, err
	}
	if usage := response.Usage; usage != nil {
		answer.Usage = &responder.Usage{Input: usage.PromptTokens, Output: usage.CompletionTokens}
	}
	if len(response.Choices) == 0 || response.Choices[0].Message == nil {
		return answer, errors.New("the model's answer has no message in its choices")
	}
	choice := response.Choices[0]
	answer.Text = cmp.Or(choice.Message.Content, choice.Message.Refusal)
	return answer, cutOff(answer.Text, choice.FinishReason, "length", "content_filter")
}
