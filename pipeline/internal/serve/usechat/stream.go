package usechat

import (
	"cmp"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/feed"
	"github.com/turngate/turngate/internal/journal/story"
)

// The header that names the protocol.
const (
	Header  = "X-Vercel-AI-UI-Message-Stream"
	Version = "v1"
)

// Chunk is one event of the stream.
type Chunk struct {
	Type      string `json:"type"`
	ID        string `json:"id,omitempty"`
	Delta     string `json:"delta,omitempty"`
	Data      *data  `json:"data,omitempty"`
	Transient bool   `json:"transient,omitempty"`
	URL       string `json:"url,omitempty"`
	MediaType string `json:"mediaType,omitempty"`
	Error     string `json:"errorText,omitempty"`
	Finish    string `json:"finishReason,omitempty"`
}

type data struct {
	Text    *string       `json:"text,omitempty"`
	Buttons []chat.Button `json:"buttons,omitempty"`
}

// Stream is the answer to one message. It shows only drafts whose newest message that is, so that a burst has one preview.
type Stream struct {
	// Message is the id of the message that is being answered.
	Message string

	draft   string
	preview feed.Preview
}

// Start returns the first chunk. It has no id, so that a request which is joined to a later one adds no message to the page.
func Start() Chunk { return Chunk{Type: "start"} }

// Apply takes the next live event.
func (s *Stream) Apply(event feed.Event) []Chunk {
	if n := len(event.Answers); event.Kind == feed.Generating && n > 0 && event.Answers[n-1] == s.Message {
		s.draft = event.Draft
	}
	if event.Kind == "" || event.Kind == feed.Delta && event.Draft != s.draft {
		return nil
	}
	shown := s.preview.Text
	if s.preview.Apply(event); s.preview.Text == shown {
		return nil
	}
	return []Chunk{previewOf(s.preview.Text)}
}

func previewOf(text string) Chunk {
	return Chunk{Type: "data-preview", Data: &data{Text: &text}, Transient: true}
}

// End returns the last chunks, with the reply if this message gets one. It never says why a turn failed, since a person reads it.
func (s *Stream) End(v story.Verdict) []Chunk {
	if v.Result == journal.Failed && v.Reply == nil {
		return s.Fail("The message could not be answered.")
	}
	chunks := s.Apply(feed.Event{Kind: feed.Retracted})
	reply := cmp.Or(v.Reply, &chat.Reply{})
	if reply.Text != "" {
		const id = "reply"
		chunks = append(chunks, Chunk{Type: "text-start", ID: id}, Chunk{Type: "text-delta", ID: id, Delta: reply.Text}, Chunk{Type: "text-end", ID: id})
	}
	for _, a := range reply.Attachments {
		chunks = append(chunks, Chunk{Type: "file", URL: a.Link(), MediaType: a.Type})
	}
	if buttons := reply.Buttons; len(buttons) > 0 {
		chunks = append(chunks, Chunk{Type: "data-buttons", Data: &data{Buttons: buttons}})
	}
	if reply.Truncated {
		return append(chunks, Chunk{Type: "finish", Finish: "length"})
	}
	return append(chunks, Chunk{Type: "finish", Finish: "stop"})
}

// Fail ends the stream with an error.
func (s *Stream) Fail(why string) []Chunk {
	return append(s.Apply(feed.Event{Kind: feed.Retracted}), Chunk{Type: "error", Error: why})
}
