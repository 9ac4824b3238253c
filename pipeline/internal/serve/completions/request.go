// Package completions translates between OpenAI's chat completions and a conversation. It is pure.
//
// A request has the caller's whole history, and only what the person has newly said is stored.
// The turn's history is the conversation's own.
package completions

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"path"
	"slices"
	"strings"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
)

// Request has the fields that have an effect, or that are refused.
type Request struct {
	Model         string    `json:"model,omitempty"`
	User          string    `json:"user,omitempty"`
	Messages      []Message `json:"messages,omitempty"`
	Stream        bool      `json:"stream,omitempty"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage,omitempty"`
	} `json:"stream_options,omitzero"`

	N              int               `json:"n,omitempty"`
	Tools          []json.RawMessage `json:"tools,omitempty"`
	Functions      []json.RawMessage `json:"functions,omitempty"`
	WebSearch      *struct{}         `json:"web_search_options,omitempty"`
	Logprobs       bool              `json:"logprobs,omitempty"`
	Modalities     []string          `json:"modalities,omitempty"`
	ResponseFormat struct {
		Type string `json:"type,omitempty"`
	} `json:"response_format,omitzero"`
}

// Message is one of the caller's history. Its content is a string, or a list of parts.
type Message struct {
	Role    string          `json:"role"`
	Name    string          `json:"name,omitempty"`
	Content json.RawMessage `json:"content,omitempty"`
}

type part struct {
	Type, Text string
	Image      struct{ URL string } `json:"image_url"`
}

func (m Message) isSystem() bool { return m.Role == "system" || m.Role == "developer" }

func cannot(what string) error {
	return fmt.Errorf("this route cannot take %s; leave that out, or have your own agent call the model (TURNGATE_MODEL_KIND=http, see docs/agents.md)", what)
}

func (r Request) check() error {
	switch {
	case len(r.Tools)+len(r.Functions) > 0 || r.WebSearch != nil:
		return cannot("the caller's tools")
	case slices.ContainsFunc(r.Messages, func(m Message) bool { return m.Role == "tool" || m.Role == "function" }):
		return cannot("the results of tools")
	case r.N > 1:
		return cannot("an n above 1")
	case r.Logprobs:
		return cannot("logprobs")
	case slices.ContainsFunc(r.Modalities, func(modality string) bool { return modality != "text" }):
		return cannot("modalities other than text")
	case cmp.Or(r.ResponseFormat.Type, "text") != "text":
		return cannot("a response_format other than text")
	case r.User == "":
		return errors.New(`"user" is missing; set it to the id of the conversation`)
	}
	return nil
}

// Said returns the user's messages that end the request, oldest first, and at least one. The last has the system text.
// The id of each is only its fingerprint, which [Plan] completes.
func (r Request) Said() (said []journal.Message, err error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	system, err := r.system()
	if err != nil {
		return nil, err
	}
	lines := slices.DeleteFunc(slices.Clone(r.Messages), Message.isSystem)
	first := len(lines)
	for first > 0 && lines[first-1].Role == "user" {
		first--
	}
	if first == len(lines) {
		return nil, cannot(`"messages" that do not end with one of the user's`)
	}
	prints := fingerprints(lines)
	for i := first; i < len(lines); i++ {
		m, err := lines[i].stored()
		if err != nil {
			return nil, err
		}
		if i < len(lines)-1 && strings.TrimSpace(m.Text) == "" && len(m.Attachments) == 0 {
			continue // Its own request was refused, and the client has kept it.
		}
		m.ID = prints[i]
		said = append(said, m)
	}
	said[len(said)-1].System = system
	return said, nil
}

func (r Request) system() (string, error) {
	var texts []string
	for _, m := range r.Messages {
		if m.isSystem() {
			stored, err := m.stored()
			if err != nil {
				return "", err
			}
			texts = append(texts, stored.Text)
		}
	}
	return strings.TrimSpace(strings.Join(texts, "\n\n")), nil
}

// parts returns the content as a list, in which a string is one part.
func (m Message) parts() (parts []part, err error) {
	var text string
	if len(m.Content) == 0 || json.Unmarshal(m.Content, &text) == nil {
		return []part{{Type: "text", Text: text}}, nil
	}
	if json.Unmarshal(m.Content, &parts) != nil {
		return nil, errors.New(`a message's "content" has the wrong form; send a string, or a list of parts like {"type": "image_url", "image_url": {"url": "…"}}`)
	}
	return parts, nil
}

func (m Message) stored() (journal.Message, error) {
	stored := journal.Message{Message: chat.Message{Author: m.Name}}
	parts, err := m.parts()
	if err != nil {
		return stored, err
	}
	var texts []string
	for _, p := range parts {
		switch p.Type {
		case "text":
			texts = append(texts, p.Text)
		case "image_url":
			image, err := chat.AttachmentAt(p.Image.URL, imageType(p.Image.URL), "")
			if err != nil {
				return stored, err
			}
			stored.Attachments = append(stored.Attachments, image)
		default:
			return stored, cannot(fmt.Sprintf("a part of the type %.40q", p.Type))
		}
	}
	stored.Text = strings.Join(texts, "\n")
	return stored, nil
}

// imageType is a guess, since the request does not say. A model goes by what it downloads.
func imageType(link string) string {
	file, _, _ := strings.Cut(link, "?")
	if guess := mime.TypeByExtension(path.Ext(file)); strings.HasPrefix(guess, "image/") {
		return guess
	}
	return "image/jpeg"
}
