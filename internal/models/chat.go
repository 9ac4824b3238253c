package models

import (
	"encoding/json"
	"fmt"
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
	if parts := turn.Parts(); !textOnly && len(parts) > len(turn.Pending) {
		last := &messages[len(messages)-1].Content
		for _, part := range parts {
			last.parts = append(last.parts, convert(part))
		}
	}
	return messages
}

// cutOff tells a model that was stopped before it said anything from one that chose to be silent.
func cutOff(text, reason string, stops ...string) error {
	if strings.TrimSpace(text) == "" && slices.Contains(stops, reason) {
		return responder.Permanent(fmt.Errorf("the model stopped before it said anything, because of %s", reason))
	}
	return nil
}
