package models

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"path"
	"sync/atomic"

	"github.com/turngate/turngate/internal/kit/tokens"
	"github.com/turngate/turngate/responder"
)

// anthropicMaxTokens is needed because that API has no default.
const anthropicMaxTokens = 4096

// Anthropic is Anthropic's Messages API.
type Anthropic struct {
	Provider
	// opensInPrompt is set once the model has shown that its first words may be reasoning.
	opensInPrompt atomic.Bool
	pdfs          pdfSupport
	cache         promptCache
	hasStreamed   atomic.Bool
}

type anthropicBlock struct {
	Type         string          `json:"type"`
	Text         string          `json:"text,omitempty"`
	Source       anthropicSource `json:"source,omitzero"`
	CacheControl cacheControl    `json:"cache_control,omitzero"`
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
	case image.IsPDF() && image.URL != "":
		return anthropicBlock{Type: "document", Source: anthropicSource{Type: "url", URL: image.URL}}
	case image.IsPDF():
		return anthropicBlock{Type: "document", Source: anthropicSource{Type: "base64", MediaType: pdfType, Data: image.Data}}
	case image.URL != "":
		return anthropicBlock{Type: "image", Source: anthropicSource{Type: "url", URL: image.URL}}
	default:
		return anthropicBlock{Type: "image", Source: anthropicSource{Type: "base64", MediaType: image.Type, Data: image.Data}}
	}
}

type anthropicRequest struct {
	Model     string        `json:"model"`
	MaxTokens int           `json:"max_tokens"`
	System    any           `json:"system,omitempty"` // in the form of a message's content
	Messages  []chatMessage `json:"messages"`
	Stream    bool          `json:"stream,omitempty"`
	sampling
	Stop []string `json:"stop_sequences,omitempty"`

	marks cacheMarks
}

// sampling is the parameters that have the same names at OpenAI.
type sampling struct {
	Temperature *float64 `json:"temperature,omitempty"`
	TopP        *float64 `json:"top_p,omitempty"`
	TopK        *int     `json:"top_k,omitempty"`
}

type anthropicResponse struct {
	Content    *answerText
	StopReason string `json:"stop_reason"`
	Usage      tokenCounts
}

// Answer implements [responder.Model].
func (a *Anthropic) Answer(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
	return a.pdfs.ask(ctx, turn, func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		return a.cache.ask(ctx, turn, a.answer)
	})
}

// answer completes a request that has only a caller's parameters, and sends it.
func (a *Anthropic) answer(ctx context.Context, turn responder.Turn, request anthropicRequest) (responder.Answer, error) {
	request.Model = a.Name
	request.MaxTokens = cmp.Or(request.MaxTokens, a.MaxTokens, anthropicMaxTokens)
	if turn.System != "" {
		request.System = new(turn.System)
	}
	request.Stream = true
	turn.System = "" // It is no message here.
	request.Messages = chatMessages(turn, a.TextOnly, anthropicBlockOf)
	request.mark()
	base := a.URL
	if path.Base(base.Path) != "v1" { // Anthropic's own SDKs take the URL without it.
		base = base.JoinPath("v1")
	}
	header := http.Header{"Anthropic-Version": {"2023-06-01"}, "X-Api-Key": {a.Key}}
	stream := &chatStream{screen: screen{to: turn, stopped: a.opensInPrompt.Load()}, usage: tokenCounts{}, spare: turn.Spare}
	defer stream.noteLoneClosingTag(&a.opensInPrompt)
	res, err := post(ctx, a.Provider, base.JoinPath("messages"), header, request, stream.reader(ctx, anthropicWords, stream.takeAnthropic))
	if stream.streamed {
		a.hasStreamed.Store(true)
	} else if refused := res.refusal(); err == nil && (refused.ofStream() || !a.hasStreamed.Load() && refused.unexplained(request.MaxTokens)) {
		request.Stream = false
		res, err = post(ctx, a.Provider, base.JoinPath("messages"), header, request, stream.reader(ctx, anthropicWords, stream.takeAnthropic))
	}
	body := anthropicResponse{Content: new(answerText(stream.all.String())), StopReason: stream.reason, Usage: stream.usage}
	if err != nil {
		return responder.Answer{Usage: stream.cost(body.completion().usage)}, err
	}
	if !stream.streamed {
		body, err = decodeWhole[anthropicResponse](res.body, "content")
	}
	return stream.conclude(res, body.completion(), err, request.MaxTokens, a.Key)
}

func (r anthropicResponse) completion() completion {
	c := completion{ending: endingOf(r.StopReason), reason: r.StopReason, usage: r.Usage.usage("input_tokens", "output_tokens", "cache_read_input_tokens")}
	if c.usage != nil { // The API counts cached tokens apart.
		c.usage.Input += r.Usage["cache_creation_input_tokens"] + c.usage.Cached
	}
	if r.Content == nil {
		c.lacks = "content"
	} else {
		c.text = string(*r.Content)
	}
	return c
}

// anthropicEvent is one event of a streamed message.
type anthropicEvent struct {
	Type    string
	Message struct{ Usage tokenCounts }
	Usage   tokenCounts
	// Block and Delta have a Text only if they are for the person.
	Block struct{ Text string } `json:"content_block"`
	Delta struct {
		Text       string
		Thinking   string
		StopReason string `json:"stop_reason"`
	}
}

func (s *chatStream) takeAnthropic(data []byte) (last bool, _ error) {
	if string(data) == "[DONE]" { // Some gateways add it.
		return true, nil
	}
	if words, found := s.words.Find(data); found && s.streamed {
		return false, s.add(words)
	}
	event, err := decode[anthropicEvent](data)
	if err != nil {
		return false, err
	}
	s.streamed = true
	maps.Copy(s.usage, event.Message.Usage)
	maps.Copy(s.usage, event.Usage) // Its counts are totals so far.
	s.unshown += tokens.Of(event.Delta.Thinking)
	s.reason = cmp.Or(event.Delta.StopReason, s.reason)
	last = event.Type == "message_stop"
	s.ended = last || s.reason != ""
	return last, s.add(event.Block.Text + event.Delta.Text)
}
