package models

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"sync/atomic"

	"github.com/turngate/turngate/responder"
)

// anthropicMaxTokens is needed because that API has no default.
const anthropicMaxTokens = 4096

// Anthropic is Anthropic's Messages API.
type Anthropic struct {
	Provider
	// opensInPrompt is set once the model has shown that its first words may be reasoning.
	opensInPrompt atomic.Bool
	hasStreamed   atomic.Bool
}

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
	Model     string        `json:"model"`
	MaxTokens int           `json:"max_tokens"`
	System    string        `json:"system,omitempty"`
	Messages  []chatMessage `json:"messages"`
	Stream    bool          `json:"stream,omitempty"`
}

type anthropicResponse struct {
	Content    *answerText
	StopReason string `json:"stop_reason"`
	Usage      tokenCounts
}

// Answer implements [responder.Model].
func (a *Anthropic) Answer(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
	request := anthropicRequest{Model: a.Name, MaxTokens: cmp.Or(a.MaxTokens, anthropicMaxTokens), System: turn.System, Stream: true}
	turn.System = "" // It is no message here.
	request.Messages = chatMessages(turn, a.TextOnly, anthropicBlockOf)
	base := a.URL
	if path.Base(base.Path) != "v1" { // Anthropic's own SDKs take the URL without it.
		base = base.JoinPath("v1")
	}
	header := http.Header{"Anthropic-Version": {"2023-06-01"}, "X-Api-Key": {a.Key}}
	stream := &anthropicStream{screen: screen{to: turn, stopped: a.opensInPrompt.Load()}}
	defer stream.noteLoneClosingTag(&a.opensInPrompt)
	res, err := post(ctx, a.Provider, base.JoinPath("messages"), header, request, streamedTo(stream))
	if stream.streamed() {
		a.hasStreamed.Store(true)
	} else if refused := res.refusal(); err == nil && (refused.ofStream() || !a.hasStreamed.Load() && refused.unexplained(request.MaxTokens)) {
		request.Stream = false
		res, err = post(ctx, a.Provider, base.JoinPath("messages"), header, request, streamedTo(stream))
	}
	if err != nil {
		return responder.Answer{}, err
	}
	body, err := stream.whole(res.body)
	if refused := res.refusal(); refused != nil {
		err = refused.asError(refused.ofModel(request.MaxTokens), a.Key)
	}
	if err != nil {
		return responder.Answer{Usage: body.usage()}, err
	}
	answer, err := body.answer()
	stream.finish(answer.Text)
	return answer, err
}

// usage adds the cached tokens to the input, since the API counts them apart.
func (r anthropicResponse) usage() *responder.Usage {
	usage := r.Usage.usage("input_tokens", "output_tokens")
	if usage != nil {
		usage.Input += r.Usage["cache_creation_input_tokens"] + r.Usage["cache_read_input_tokens"]
	}
	return usage
}

func (r anthropicResponse) answer() (responder.Answer, error) {
	c := completion{ending: endingOf(r.StopReason), reason: r.StopReason, usage: r.usage()}
	if r.Content != nil {
		c.text = string(*r.Content)
	} else if c.ending == finished {
		return c.lacks("content")
	}
	return c.answer()
}
