package models

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/turngate/turngate/responder"
)

type chatMessage[Part any] struct {
	Role    responder.Role    `json:"role"`
	Content chatContent[Part] `json:"content"`
}

// chatContent is a string unless it has images, since many servers take nothing else.
type chatContent[Part any] struct {
	text  string
	parts []Part
}

func (c chatContent[Part]) MarshalJSON() ([]byte, error) {
	if c.parts != nil {
		return json.Marshal(c.parts)
	}
	return json.Marshal(c.text)
}

func chatMessages[Part any](turn responder.Turn, textOnly bool, convert func(responder.Part) Part) (messages []chatMessage[Part]) {
	for _, m := range turn.Prompt() {
		messages = append(messages, chatMessage[Part]{Role: m.Role, Content: chatContent[Part]{text: m.Text}})
	}
	if parts := turn.Parts(); !textOnly && slices.ContainsFunc(parts, isImage) {
		last := &messages[len(messages)-1].Content
		for _, part := range parts {
			last.parts = append(last.parts, convert(part))
		}
	}
	return messages
}

func isImage(part responder.Part) bool { return part.Image != nil }

// answerText is the text of an answer's content, which is a string or a list of parts.
type answerText string

// UnmarshalJSON keeps only the parts that are for the person, and so no reasoning.
func (t *answerText) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, (*string)(t))
	}
	var parts []json.RawMessage
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	var all strings.Builder
	for _, part := range parts {
		text, err := textOfPart(part)
		if err != nil {
			return err
		}
		all.WriteString(text)
	}
	*t = answerText(all.String())
	return nil
}

func textOfPart(data json.RawMessage) (text string, err error) {
	if json.Unmarshal(data, &text) == nil {
		return text, nil
	}
	var part struct {
		Type, Text, Refusal string
		Thought             bool
	}
	err = json.Unmarshal(data, &part)
	if part.Thought || !slices.Contains([]string{"", "text", "output_text", "refusal"}, part.Type) {
		return "", nil // A part that is left out may have any shape.
	}
	return part.Text + part.Refusal, err
}
