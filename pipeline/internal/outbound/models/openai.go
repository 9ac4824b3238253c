package models

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/turngate/turngate/responder"
)

// OpenAI is any endpoint that speaks OpenAI's chat completions.
type OpenAI struct {
	Provider
	dialect atomic.Pointer[dialect]
	pdfs    pdfSupport
	// opensInPrompt is set once the model has shown that its first words may be reasoning.
	opensInPrompt atomic.Bool
}

type openAIPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
	File struct {
		Name string `json:"filename"`
		Data string `json:"file_data"`
	} `json:"file,omitzero"`
}

func openAIPartOf(part responder.Part) openAIPart {
	if part.Image == nil {
		return openAIPart{Type: "text", Text: part.Text}
	}
	if part.Image.IsPDF() {
		file := openAIPart{Type: "file"}
		file.File.Name = strings.TrimSuffix(cmp.Or(part.Image.Name, "file"), ".pdf") + ".pdf"
		file.File.Data = "data:" + pdfType + ";base64," + base64.StdEncoding.EncodeToString(part.Image.Data)
		return file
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
	CacheKey            string        `json:"prompt_cache_key,omitempty"`
	Stream              bool          `json:"stream,omitempty"`
	StreamOptions       struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options,omitzero"`
}

// openAIResponse is a whole answer, or one chunk of a stream.
type openAIResponse struct {
	Choices []openAIChoice
	Usage   tokenCounts
}

type openAIChoice struct {
	Message, Delta *openAIMessage
	FinishReason   string `json:"finish_reason"`
}

type openAIMessage struct {
	Content   answerText
	Refusal   string
	ToolCalls []json.RawMessage `json:"tool_calls"`
	// Servers send reasoning under either name, or under both. It is only weighed.
	Reasoning        json.RawMessage
	ReasoningContent json.RawMessage `json:"reasoning_content"`
}

// Answer implements [responder.Model].
func (o *OpenAI) Answer(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
	turn = withoutPDFs(turn, func(a responder.Attachment) bool { return a.URL != "" }) // This API takes no file by its URL.
	return o.pdfs.ask(ctx, turn, o.answer)
}

func (o *OpenAI) answer(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
	stream := &openAIStream{chatStream: chatStream{screen: screen{to: turn, stopped: o.opensInPrompt.Load()}, spare: turn.Spare}}
	defer stream.noteLoneClosingTag(&o.opensInPrompt)
	res, err := o.negotiate(ctx, chatMessages(turn, o.TextOnly, openAIPartOf), o.cacheKey(turn), stream)
	body := stream.whole()
	if err != nil {
		return responder.Answer{Usage: stream.cost(body.completion(o.MaxTokens).usage)}, err
	}
	if !stream.streamed {
		body, err = decodeWhole[openAIResponse](res.body, "choices")
	}
	return stream.conclude(res, body.completion(o.MaxTokens), err, o.MaxTokens, o.Key)
}

// dialect is the form of a request. No form suits all endpoints, and a host name does not tell which one is behind it.
// max_tokens comes first because a server that lacks it says so, while Ollama silently ignores max_completion_tokens.
type dialect struct{ newLimitField, noStreamOptions, noStream bool }

func (o *OpenAI) firstDialect() *dialect { return &dialect{newLimitField: o.Params.newLimitField} }

// after returns the dialect to try after a refusal, which may be nil. It is the same if the form was not at fault.
// Until some dialect is proven, a refusal that gives no known reason may be of the form too.
func (d dialect) after(refused *refusal, maxTokens int, proven bool) dialect {
	unexplained := !proven && refused.unexplained(maxTokens)
	switch {
	case maxTokens > 0 && refused.ofField(d.limitField()):
		d.newLimitField = !d.newLimitField
	case refused.ofStream() && !d.noStreamOptions && strings.Contains(refused.wording(), "stream_options"):
		d.noStreamOptions = true
	case refused.ofStream(), unexplained && d.noStreamOptions:
		d.noStream = true
	case unexplained:
		d.noStreamOptions = true
	}
	return d
}

func (d dialect) limitField() string {
	if d.newLimitField {
		return "max_completion_tokens"
	}
	return "max_tokens"
}

// negotiate asks in the dialect that worked last, and in others while that is refused.
func (o *OpenAI) negotiate(ctx context.Context, messages []chatMessage, cacheKey string, stream *openAIStream) (response, error) {
	proven := o.dialect.Load()
	tried := []dialect{*cmp.Or(proven, o.firstDialect())}
	for {
		d := tried[len(tried)-1]
		request := openAIRequest{Model: o.Name, Messages: messages, MaxTokens: o.MaxTokens, CacheKey: cacheKey, Stream: !d.noStream}
		request.StreamOptions.IncludeUsage = !d.noStream && !d.noStreamOptions
		if d.newLimitField {
			request.MaxTokens, request.MaxCompletionTokens = 0, o.MaxTokens
		}
		res, err := post(ctx, o.Provider, o.URL.JoinPath("chat/completions"), o.bearer(), request, stream.reader(ctx, openAIWords, stream.take))
		if err != nil {
			return res, err
		}
		refused := res.refusal()
		next := d
		if !stream.streamed { // A stream that has begun was asked for in the right form, whatever its error says.
			next = d.after(refused, o.MaxTokens, proven != nil)
		}
		if refused == nil || len(tried) > 1 && next == d && !d.noStream {
			o.dialect.Store(&d)
		}
		if slices.Contains(tried, next) {
			return res, nil
		}
		tried = append(tried, next)
	}
}

func (r openAIResponse) completion(maxTokens int) completion {
	c := completion{usage: r.Usage.usage("prompt_tokens", "completion_tokens", "cached_tokens", "prompt_cache_hit_tokens")}
	if len(r.Choices) == 0 {
		c.lacks = "choices"
		return c
	}
	message := r.Choices[0].Message
	c.reason = r.Choices[0].FinishReason
	if endingOf(c.reason) == finished && message != nil && len(message.ToolCalls) > 0 {
		c.reason = "tool_calls" // Some servers say "stop" all the same.
	}
	c.ending = endingOf(c.reason)
	if c.ending == outOfTokens && r.stoppedShortOf(maxTokens, c.usage) {
		c.ending = outOfContext
	}
	if message == nil {
		c.lacks = "message in its choices"
	} else {
		c.text = cmp.Or(string(message.Content), message.Refusal)
	}
	return c
}

// stoppedShortOf reports whether an answer that ended for "length" did not reach
// the limit that was asked for, which leaves the context window as the cause.
func (r openAIResponse) stoppedShortOf(maxTokens int, usage *responder.Usage) bool {
	if usage == nil || usage.Input == 0 {
		return false
	}
	// Gemini counts reasoning only in the total, and stops a few tokens early.
	written := max(usage.Output, r.Usage["total_tokens"]-usage.Input)
	return maxTokens == 0 || written < maxTokens*9/10
}
