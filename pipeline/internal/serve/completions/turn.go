package completions

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"mime"
	"path"
	"slices"
	"strings"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/responder"
)

// bookkeeping is the fields that ask nothing of a model.
var bookkeeping = []string{"model", "user", "stream", "stream_options", "metadata", "store", "safety_identifier", "prompt_cache_key"}

// defaults are the values with which a field asks for nothing either. Many clients send them unasked.
var defaults = map[string]string{
	"n": "1", "temperature": "1", "top_p": "1", "frequency_penalty": "0", "presence_penalty": "0", "logprobs": "false",
	"response_format": `{"type":"text"}`, "modalities": `["text"]`, "tool_choice": `"none"`,
}

// parameters returns the fields that ask something of the model.
func (r Request) parameters() map[string]json.RawMessage {
	parameters := maps.Clone(r.others)
	maps.DeleteFunc(parameters, func(name string, value json.RawMessage) bool {
		return slices.Contains(bookkeeping, name) || isIdle(name, value)
	})
	return parameters
}

// isIdle reports whether a field is empty, or has its default.
func isIdle(name string, value json.RawMessage) bool {
	var decoded any
	_ = json.Unmarshal(value, &decoded) // It is decoded so that 1.0 is 1.
	return slices.Contains([]string{"null", "[]", "{}", defaults[name]}, string(encoded(decoded)))
}

func cannot(what string) error {
	return fmt.Errorf("this bot's model cannot be given %s; leave that out, or use TURNGATE_MODEL_KIND=openai", what)
}

// asTurn returns the turn with the request's messages in place of the conversation's own. follows is as in [journal.Request].
func (r Request) asTurn(own responder.Turn, follows string) (responder.Turn, error) {
	turn := own
	turn.History, turn.Pending, turn.MorePending = nil, nil, false
	earlier, said := r.split()
	for i, m := range r.Messages {
		line, err := m.line(i)
		switch {
		case err != nil:
			return turn, err
		case line.Role == chat.System:
			turn.System = strings.TrimSpace(turn.System + "\n\n" + line.Text)
		case strings.TrimSpace(line.Text) == "" && len(line.Attachments) == 0: // It may be the answer to a request that was joined.
		case i < len(earlier):
			turn.History = append(turn.History, line)
		default:
			turn.Pending = append(turn.Pending, line)
		}
	}
	if len(said) == 0 {
		return turn, cannot(`"messages" that do not end with one of the user's`)
	}
	if len(turn.Pending) == 0 {
		return turn, errors.New("the user's message has no text; send some, or an image")
	}
	if len(own.Pending) > 0 {
		turn.Pending[len(turn.Pending)-1].ID = own.Pending[len(own.Pending)-1].ID
	}
	return withAnswered(turn, own.History, follows), nil
}

// withAnswered moves into the history what was answered while the request waited. That happens when an agent
// has claimed the turn of an earlier request of the burst, and it must not be asked to do the same again.
func withAnswered(turn responder.Turn, own []responder.Message, follows string) responder.Turn {
	at := slices.IndexFunc(own, func(line responder.Message) bool { return line.ID == follows })
	if at < 0 || at == len(own)-1 || own[at+1].Role != chat.Assistant {
		return turn
	}
	question, reply := own[at], own[at+1]
	asked := slices.IndexFunc(turn.Pending[:len(turn.Pending)-1], func(m responder.Message) bool { return strings.TrimSpace(m.Text) == question.Text })
	turn.History = slices.Concat(turn.History, turn.Pending[:max(asked, 0)], []responder.Message{question, reply})
	turn.Pending = turn.Pending[asked+1:]
	return turn
}

// line returns the message at an index of its request as a turn has it.
func (m Message) line(index int) (responder.Message, error) {
	line := responder.Message{Role: chat.Role(m.Role), Author: m.Name}
	switch {
	case m.Role == "developer":
		line.Role = chat.System
	case m.Role == "tool", m.Role == "function", hasCalls(m.written):
		return line, cannot("tool calls or their results")
	case line.Role != chat.System && line.Role != chat.User && line.Role != chat.Assistant:
		return line, cannot(fmt.Sprintf("a message of the role %.40q", m.Role))
	}
	parts, err := m.parts()
	if err != nil {
		return line, err
	}
	line.ID = fmt.Sprintf("chat_%s_%d", m.fingerprintOf(parts), index)
	var texts []string
	for _, p := range parts {
		switch p.Type {
		case "text":
			texts = append(texts, p.Text)
		case "image_url":
			image, err := chat.AttachmentAt(p.Image.URL, imageType(p.Image.URL), "")
			if err != nil {
				return line, err
			}
			if err := journal.ValidateAttachment(image); err != nil {
				return line, fmt.Errorf("an image: %w", err)
			}
			line.Attachments = append(line.Attachments, image.Sniffed())
		default:
			return line, cannot(fmt.Sprintf("a part of the type %.40q", p.Type))
		}
	}
	line.Text = strings.Join(texts, "\n")
	return line, nil
}

// hasCalls reports whether a message, as JSON, asks for a tool.
func hasCalls(message json.RawMessage) bool {
	for name, value := range jsontext.Members(message) {
		if (name == "tool_calls" || name == "function_call") && !isIdle(name, value) {
			return true
		}
	}
	return false
}

// imageType is a guess, since the request does not say. A model goes by what it downloads.
func imageType(link string) string {
	file, _, _ := strings.Cut(link, "?")
	if guess := mime.TypeByExtension(path.Ext(file)); strings.HasPrefix(guess, "image/") {
		return guess
	}
	return "image/jpeg"
}
