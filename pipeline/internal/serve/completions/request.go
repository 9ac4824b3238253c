// Package completions puts a conversation's turns in front of an OpenAI client.
//
// The caller's request is the prompt, and each one repeats its whole chat. So the log gets only one short message for
// it. The request stays in the memory of the worker that its caller waits on, and the worker that runs the turn fetches
// it from there. The turn decides when the model is called, and whether its answer is still fresh.
package completions

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/turngate/turngate/internal/kit/jsontext"
)

var errNoMessages = errors.New(`"messages" is missing or empty; send a list like [{"role": "user", "content": "hi"}]`)

// Envelope is the fields of a request that turngate reads itself.
type Envelope struct {
	User          string    `json:"user,omitempty"`
	Messages      []Message `json:"messages,omitempty"`
	Stream        bool      `json:"stream,omitempty"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage,omitempty"`
	} `json:"stream_options,omitzero"`
}

// Request is a client's request, with nothing left out.
type Request struct {
	Envelope
	// others is every field but the messages.
	others map[string]json.RawMessage
}

// fields returns all of the request's fields, with a system text before its messages unless that is empty.
func (r Request) fields(system string) map[string]json.RawMessage {
	messages := r.Messages
	if system != "" {
		messages = slices.Concat([]Message{{written: encoded(Message{Role: "system", Content: encoded(system)})}}, messages)
	}
	fields := maps.Clone(r.others)
	fields[messagesField] = asWritten(messages)
	return fields
}

// split separates the user's messages at the end, of which there may be none, from all before them.
func (r Request) split() (earlier, said []Message) {
	first := len(r.Messages)
	for first > 0 && r.Messages[first-1].Role == "user" {
		first--
	}
	return r.Messages[:first], r.Messages[first:]
}

// digests returns one of the whole request, and one that all requests of its burst share.
func (r Request) digests() (whole, burst string) {
	earlier, said := r.split()
	burst = digest(encoded(r.others), asWritten(earlier))
	return digest([]byte(burst), asWritten(said)), burst
}

// After returns the request with what an earlier one of its burst has said, which may be the zero request.
// A client may send those messages again, or only add them to its history once they have an answer.
func (r Request) After(before Request) Request {
	earlier, _ := r.split()
	_, saidBefore := before.split()
	if len(saidBefore) == 0 {
		return r
	}
	r.Messages = slices.Concat(earlier, saidBefore, r.newSince(before))
	return r
}

// newSince returns the user's messages at the end that an earlier request of the burst does not have.
func (r Request) newSince(before Request) (fresh []Message) {
	known := map[string]int{}
	_, saidBefore := before.split()
	for _, m := range saidBefore {
		known[m.fingerprint()]++
	}
	_, said := r.split()
	for _, m := range said {
		if words := m.fingerprint(); known[words] > 0 {
			known[words]--
		} else {
			fresh = append(fresh, m)
		}
	}
	return fresh
}

// Message is one of the caller's history. Its content is a string, or a list of parts.
type Message struct {
	Role    string          `json:"role"`
	Name    string          `json:"name,omitempty"`
	Content json.RawMessage `json:"content,omitempty"`

	written json.RawMessage
}

type part struct {
	Type, Text string
	Image      struct{ URL string } `json:"image_url"`
}

// parts returns the content as a list, in which a string is one part.
func (m Message) parts() (parts []part, err error) {
	var text string
	if len(m.Content) == 0 || m.Content[0] != '[' && json.Unmarshal(m.Content, &text) == nil {
		return []part{{Type: "text", Text: text}}, nil
	}
	if json.Unmarshal(m.Content, &parts) != nil {
		return nil, errors.New(`a message's "content" has the wrong form; send a string, or a list of parts like {"type": "image_url", "image_url": {"url": "…"}}`)
	}
	return parts, nil
}

// fingerprint digests the words and not the JSON, because a client may resend a message in another form.
// A part of a type that is not read here counts as it was written.
func (m Message) fingerprint() string {
	parts, err := m.parts()
	if err != nil {
		return digest(m.written)
	}
	return m.fingerprintOf(parts)
}

func (m Message) fingerprintOf(parts []part) string {
	if slices.ContainsFunc(parts, func(p part) bool { return p.Type != "text" && p.Type != "image_url" }) {
		return digest(m.written)
	}
	return digest(fmt.Appendf(nil, "%q", m.Name), encoded(parts))
}

func digest(pieces ...[]byte) string {
	sum := sha256.New()
	for _, piece := range pieces {
		sum.Write(piece)
	}
	return hex.EncodeToString(sum.Sum(nil)[:12])
}

func encoded[T any](value T) json.RawMessage {
	data, _ := jsontext.Marshal(value) // All of it was decoded from JSON.
	return data
}
