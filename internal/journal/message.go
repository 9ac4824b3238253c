package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/tracing"
)

// Message is a message as the log has it.
type Message struct {
	chat.Message
	// Retry is set if an operator stored the message again. It is kept in a header, so no producer's JSON can set it.
	Retry Retry `json:"-"`
	// Request is set if the message stands for an OpenAI client's request. It is kept in a header too.
	Request Request `json:"-"`
	// FromService says that a built-in channel took Written from its chat service. It is kept in a header too.
	FromService bool `json:"-"`
	// PauseFor is how long its Pause lasts. It is kept in a header too, or else is the reader's [Log.StaffPause].
	PauseFor time.Duration `json:"-"`
	// Name is who wrote it in a private chat, where an Author would go into the prompt. It is kept in a header too.
	Name string `json:"-"`
	// Upload is set if the data of its attachments is stored apart from it. It is kept in a header too.
	Upload *Upload `json:"-"`
	// Locations has, for each attachment, a URL at which a chat service gives it to anyone. It is kept in a header too, and so is never shown.
	Locations []string `json:"-"`
	// Trace is the place in a trace that it was sent from. It is kept in W3C's own headers.
	Trace tracing.Context `json:"-"`
	// Shelved is set only in memory.
	Shelved Shelved `json:"-"`
}

// Retry holds a retried message's original sequence.
type Retry struct {
	Seq uint64 `json:"seq"`
	// Late says that the conversation had moved on by the time of the retry.
	Late bool `json:"late,omitempty"`
}

// Request identifies an OpenAI client's request. The request itself is never stored, since each repeats its whole chat.
type Request struct {
	// Digest is of all of it, and Burst of all but the user's messages at its end.
	Digest string `json:"digest"`
	Burst  string `json:"burst"`
	// Follows is the id of the burst's newest message that was pending when it came.
	Follows string `json:"follows,omitempty"`
	// AtOnce says that it waits for no window.
	AtOnce bool `json:"at_once,omitempty"`
}

// ErrAbandoned means that the caller of a [Request] no longer waits, so there is no prompt.
var ErrAbandoned = errors.New("the caller of the request has left")

// Size returns the bytes of m's text and files, without its upload.
func (m Message) Size() int {
	size := len(m.Text) + m.Shelved.FileBytes()
	for _, file := range m.Attachments {
		size += len(file.Data)
	}
	return size
}

// DefaultID is the id of a message that was stored without one.
func DefaultID(seq uint64) string { return "seq-" + strconv.FormatUint(seq, 10) }

const example = `{"id": "m1", "text": "hi"}`

var (
	byteOrderMark = []byte("\uFEFF")
	wholeNumber   = regexp.MustCompile(`^-?[0-9]+$`)

	errNotUTF8 = errors.New("the body is not UTF-8; encode it as UTF-8")
	errNotJSON = errors.New("the body is not a JSON object")
)

// MessageJSON is a message as a producer writes it. The fields that it repeats are read more leniently than Go's types are.
type MessageJSON struct {
	chat.Message
	ID          ID          `json:"id,omitempty"`
	Attachments Attachments `json:"attachments,omitempty"`
	Button      ButtonID    `json:"button,omitempty"`
	Written     Timestamp   `json:"written,omitzero"`
}

// Plain returns the message that has been read.
func (j MessageJSON) Plain() chat.Message {
	m := j.Message
	m.ID, m.Attachments, m.Button = string(j.ID), j.Attachments, string(j.Button)
	m.Written = time.Time(j.Written)
	if string(m.Metadata) == "null" {
		m.Metadata = nil
	}
	return m
}

// ParseMessage reads a message given as JSON, and ignores fields that it does not know.
func ParseMessage(data []byte) (Message, error) {
	if m, isPlain := parsePlain(data); isPlain {
		return Message{Message: m}, nil
	}
	data, files := decodeLargeFiles(data)
	var fields MessageJSON
	err := parseObject(data, &fields, example)
	files.restore(fields.Attachments)
	return Message{Message: fields.Plain()}, err
}

func parseObject[T any](data []byte, into *T, example string) error {
	data = bytes.TrimPrefix(data, byteOrderMark)
	switch {
	case !utf8.Valid(data):
		return errNotUTF8
	case !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")):
		return fmt.Errorf("%w; send one like %s", errNotJSON, example)
	}
	err := json.Unmarshal(data, into)
	if _, broken := errors.AsType[*json.SyntaxError](err); broken {
		return fmt.Errorf("%w (%w); send one like %s", errNotJSON, err, example)
	}
	return jsontext.Describe(err)
}

// ID is a message id in JSON, where it may be a string or a whole number.
type ID string

// UnmarshalJSON reads either form, and keeps a number's digits.
func (id *ID) UnmarshalJSON(raw []byte) error {
	if wholeNumber.Match(raw) {
		*id = ID(raw)
	} else if json.Unmarshal(raw, (*string)(id)) != nil {
		return errors.New(`the field "id" is neither a string nor a whole number; send one of those, or leave it out`)
	}
	return nil
}

// storedJSON is a message as a NATS producer may have published it. Such a producer cannot be told
// of a mistake, and may have fields of its own under these names, so a value that does not fit is ignored.
type storedJSON struct {
	MessageJSON
	Written json.RawMessage `json:"written"`
	Pause   json.RawMessage `json:"pause"`
}

// parseStored is [ParseMessage] for a message that is in the log already.
func parseStored(data []byte) (Message, error) {
	if m, isPlain := parsePlain(data); isPlain {
		return Message{Message: m}, nil
	}
	var fields storedJSON
	err := parseObject(data, &fields, example)
	if fields.Written != nil {
		_ = fields.MessageJSON.Written.UnmarshalJSON(fields.Written)
	}
	m := Message{Message: fields.Plain()}
	m.Pause = m.Staff && string(fields.Pause) == "true"
	return m, err
}

// parsePublished reads what a NATS producer sent: a JSON object, or else plain text.
func parsePublished(data []byte) (Message, error) {
	m, err := parseStored(data)
	if errors.Is(err, errNotJSON) {
		// A shell pipe adds a final newline.
		m, err = Message{Message: chat.Message{Text: string(bytes.TrimRight(bytes.TrimPrefix(data, byteOrderMark), "\r\n"))}}, nil
	}
	if err != nil {
		return Message{}, err
	}
	return m, m.Validate()
}

// Validate checks everything but sizes, which CheckSize does.
func (m Message) Validate() error {
	switch {
	case !utf8.ValidString(m.Text):
		return errNotUTF8
	case strings.TrimSpace(m.Text) == "" && len(m.Attachments) == 0:
		return fmt.Errorf("the message has no text; send one like %s", example)
	case len(m.Metadata) > 0 && (!json.Valid(m.Metadata) || !utf8.Valid(m.Metadata)):
		return errors.New("the metadata is not JSON; encode it so")
	case m.Pause && !m.Staff:
		return errors.New(`only a staff reply can pause; add "staff": true, or use the pause control`)
	}
	for i, attachment := range m.Attachments {
		if err := ValidateAttachment(attachment); err != nil {
			return fmt.Errorf("attachment %d: %w", i+1, err)
		}
	}
	return cmp.Or(validateID(m.ID), validateLabel("the author", m.Author))
}

// validateID checks that a NATS header can carry an id unchanged.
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

// validateLabel checks that a name is one short line, since it goes into prompts.
func validateLabel(what, label string) error {
	if len(label) > limits.Label || !utf8.ValidString(label) || strings.ContainsFunc(label, unicode.IsControl) {
		return fmt.Errorf("%s is not one line of UTF-8 of up to %d bytes; shorten it", what, limits.Label)
	}
	return nil
}

// CheckSize reports a message that is too large for any prompt.
func (m Message) CheckSize() error {
	data := m.Size() - len(m.Text)
	switch {
	case len(m.Text) > limits.MessageText:
		return fmt.Errorf("the text has %d bytes; shorten or split it to at most %d", len(m.Text), limits.MessageText)
	case len(m.Attachments) > limits.Attachments:
		return fmt.Errorf("the message has too many attachments; send at most %d in one", limits.Attachments)
	case m.Upload.Size() > limits.Upload:
		return fmt.Errorf("the attachments have %d bytes, and may have %d (%d MiB) together; send smaller files, or one in each message", m.Upload.Size(), limits.Upload, limits.Upload>>20)
	case data > limits.AttachmentData:
		return fmt.Errorf("the attachments have %d bytes, and a plain publish may have %d; send the message over HTTP or from Go", data, limits.AttachmentData)
	case len(m.Metadata) > limits.Metadata:
		return fmt.Errorf("the metadata has %d bytes; shorten it to %d", len(m.Metadata), limits.Metadata)
	}
	return nil
}
