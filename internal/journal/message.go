package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/turngate/turngate/internal/limits"
)

// Message is what a producer said.
type Message struct {
	ID   string `json:"id,omitempty"`
	Text string `json:"text"`
}

// DefaultID is the id of a message that was stored without one.
func DefaultID(seq uint64) string { return "seq-" + strconv.FormatUint(seq, 10) }

const example = `{"id": "m1", "text": "hi"}`

var (
	byteOrderMark = []byte("\uFEFF")
	wholeNumber   = regexp.MustCompile(`^-?[0-9]+$`)

	errNotUTF8 = errors.New("the message is not UTF-8; encode it as UTF-8")
	errNotJSON = errors.New("the message is not a JSON object")
)

// ParseMessage reads a message given as JSON, and ignores fields that it does not know.
func ParseMessage(data []byte) (Message, error) {
	data = bytes.TrimPrefix(data, byteOrderMark)
	if !utf8.Valid(data) {
		return Message{}, errNotUTF8
	}
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return Message{}, fmt.Errorf("%w; send one like %s", errNotJSON, example)
	}
	var fields struct {
		ID   json.RawMessage `json:"id"`
		Text string          `json:"text"`
	}
	err := json.Unmarshal(data, &fields)
	if wrongType, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Message{}, fmt.Errorf("the field %q is a JSON %s; send it as a string", wrongType.Field, wrongType.Value)
	}
	if err != nil {
		return Message{}, fmt.Errorf("%w (%w); send one like %s", errNotJSON, err, example)
	}
	id, err := parseID(fields.ID)
	return Message{ID: id, Text: fields.Text}, err
}

func parseID(raw json.RawMessage) (id string, err error) {
	if len(raw) == 0 || wholeNumber.Match(raw) {
		return string(raw), nil
	}
	if json.Unmarshal(raw, &id) != nil {
		return "", errors.New(`the field "id" is neither a string nor a whole number; send one of those, or leave it out`)
	}
	return id, nil
}

// parsePublished reads what a NATS producer sent: a JSON object, or else plain text.
func parsePublished(data []byte) (Message, error) {
	m, err := ParseMessage(data)
	if errors.Is(err, errNotJSON) {
		// A shell ends what it pipes with a newline that nobody typed.
		m, err = Message{Text: string(bytes.TrimRight(bytes.TrimPrefix(data, byteOrderMark), "\r\n"))}, nil
	}
	if err != nil {
		return Message{}, err
	}
	return m, m.Validate()
}

// Validate checks all but the length of the text, for which see CheckSize.
func (m Message) Validate() error {
	switch {
	case !utf8.ValidString(m.Text):
		return errNotUTF8
	case strings.TrimSpace(m.Text) == "":
		return fmt.Errorf("the message has no text; send one like %s", example)
	}
	return validateID(m.ID)
}

// validateID holds an id to what a NATS header carries unchanged.
func validateID(id string) error {
	switch {
	case len(id) > limits.MessageID:
		return fmt.Errorf("the message id has %d bytes; shorten it to %d", len(id), limits.MessageID)
	case !utf8.ValidString(id):
		return errors.New("the message id is not UTF-8; encode it as UTF-8")
	case strings.ContainsFunc(id, unicode.IsControl) || id != strings.TrimSpace(id):
		return errors.New("the message id has a control character, or a space at one end; remove it")
	}
	return nil
}

// CheckSize reports a text that is too long for any prompt.
func (m Message) CheckSize() error {
	if len(m.Text) > limits.MessageText {
		return fmt.Errorf("the text has %d bytes; shorten or split it to at most %d", len(m.Text), limits.MessageText)
	}
	return nil
}
