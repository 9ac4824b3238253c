package models

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/turngate/turngate/responder"
)

type chatMessage struct {
	Role responder.Role `json:"role"`
	// Content is a string unless it has images or PDFs, since many servers take nothing else. A type
	// with its own MarshalJSON would have the whole history scanned twice more.
	Content any `json:"content"`
}

// chatMessages puts the PDFs of a message first. It hands each to convert as the Image of a part.
func chatMessages[Part any](turn responder.Turn, textOnly bool, convert func(responder.Part) Part) []chatMessage {
	prompt := turn.Prompt()
	messages := make([]chatMessage, len(prompt))
	var pdfs [][]responder.Attachment
	if len(pdfsOf(turn)) > 0 {
		pdfs = turn.PDFs()
	}
	for i, m := range prompt {
		messages[i] = chatMessage{Role: m.Role, Content: &prompt[i].Text}
		if textOnly {
			continue
		}
		var parts []responder.Part
		for _, image := range m.Attachments {
			parts = append(parts, responder.Part{Image: &image})
		}
		if len(parts) > 0 || pdfs != nil {
			parts = append(parts, responder.Part{Text: m.Text})
		}
		if i == len(prompt)-1 && (slices.ContainsFunc(turn.Pending, hasAttachments) || slices.ContainsFunc(turn.History, hasAttachments)) {
			parts = turn.Parts()
			if !slices.ContainsFunc(parts, isImage) { // It then reads as it will in the history, so a cache keeps its PDFs.
				parts = []responder.Part{{Text: m.Text}}
			}
		}
		if pdfs != nil {
			for j := range pdfs[i] {
				parts = slices.Insert(parts, j, responder.Part{Image: &pdfs[i][j]})
			}
		}
		if slices.ContainsFunc(parts, isImage) {
			converted := make([]Part, len(parts))
			for i, part := range parts {
				converted[i] = convert(part)
			}
			messages[i].Content = converted
		}
	}
	return messages
}

func hasAttachments(m responder.Message) bool { return len(m.Attachments) > 0 }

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
