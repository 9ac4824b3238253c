package tune

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/window"
)

// ExampleLine is one line of a trace.
const ExampleLine = `{"conversation": "ann", "at": "2026-01-31T09:00:00.250Z", "text": "hi"}`

var errMissingField = errors.New(`it needs a "conversation", an "at" and a "text", like ` + ExampleLine)

// ReadTrace reads JSON Lines, a JSON array, or CSV with a header. It skips empty lines, and ignores fields that it does not know.
func ReadTrace(r io.Reader) ([]Message, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if err := checkText(data); err != nil {
		return nil, err
	}
	var t trace
	switch start := bytes.TrimSpace(data); {
	case len(start) == 0 || start[0] == '{':
		err = t.readLines(data)
	case start[0] == '[':
		err = t.readArray(data)
	default:
		err = t.readCSV(data)
	}
	return t.messages, err
}

func checkText(data []byte) error {
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if !utf8.Valid(line) || bytes.ContainsRune(line, 0) {
			return fmt.Errorf("line %d: it is not UTF-8 text; unpack the file if it is compressed, and save it as UTF-8", number)
		}
	}
	return nil
}

// trace is the messages that have been read so far.
type trace struct {
	messages []Message
	zoned    bool // whether their times have a zone
}

func (t *trace) readLines(data []byte) error {
	number := 0
	for line := range bytes.Lines(data) {
		number++
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))) // Files that were joined have one each.
		if len(line) == 0 {
			continue
		}
		if err := t.addObject(line); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	return nil
}

func (t *trace) readArray(data []byte) error {
	if err := jsontext.Check(data); err != nil {
		return fmt.Errorf("the trace is not one JSON array: %w", err)
	}
	for item := range jsontext.Items(data) {
		if err := t.addObject(item); err != nil {
			before := data[:cap(data)-cap(item)] // The item is a slice of the data.
			return fmt.Errorf("line %d, item %d: %w", bytes.Count(before, []byte("\n"))+1, len(t.messages)+1, err)
		}
	}
	return nil
}

func (t *trace) readCSV(data []byte) error {
	rows := csv.NewReader(bytes.NewReader(data))
	header, err := rows.Read()
	column := func(name string) int {
		return slices.IndexFunc(header, func(title string) bool { return strings.EqualFold(strings.TrimSpace(title), name) })
	}
	conversation, at, text := column("conversation"), column("at"), column("text")
	if err != nil || min(conversation, at, text) < 0 {
		return errors.New("line 1: it is neither JSON nor the CSV header conversation,at,text with commas; from psql, export with --csv")
	}
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if isBlank(row) && (err == nil || errors.Is(err, csv.ErrFieldCount)) {
			continue
		}
		if err != nil {
			return err // It names the line.
		}
		if err := t.add(row[conversation], row[at], row[text]); err != nil {
			line, _ := rows.FieldPos(0)
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
}

func isBlank(row []string) bool { return strings.TrimSpace(strings.Join(row, "")) == "" }

func (t *trace) addObject(object []byte) error {
	var fields struct {
		Conversation json.RawMessage `json:"conversation"`
		At           json.RawMessage `json:"at"`
		Text         *string         `json:"text"`
	}
	err := json.Unmarshal(object, &fields)
	if _, broken := errors.AsType[*json.SyntaxError](err); broken || object[0] != '{' {
		return errors.New("it is not one JSON object; write each message on a line of its own, or all in one array, like " + ExampleLine)
	}
	if err != nil {
		return jsontext.Describe(err)
	}
	var conversation journal.ID
	if json.Unmarshal(fields.Conversation, &conversation) != nil || fields.Text == nil {
		return errMissingField
	}
	var at string
	if json.Unmarshal(fields.At, &at) != nil {
		at = string(fields.At) // A number keeps its digits.
	}
	return t.add(string(conversation), at, *fields.Text)
}

// add accepts times without a zone only if all are so, since only the gaps between them matter.
func (t *trace) add(conversation, written, text string) error {
	if conversation == "" || written == "" {
		return errMissingField
	}
	at, zoned, err := parseTime(strings.TrimSpace(written))
	if err != nil {
		return err
	}
	if len(t.messages) > 0 && zoned != t.zoned {
		return fmt.Errorf(`"at" is %.40q, and only some of the times so far have a zone, so their order is unknown; give each one its offset, such as +00`, written)
	}
	t.zoned = zoned
	t.messages = append(t.messages, Message{conversation, window.Message{At: at, Shape: window.ShapeOf(text, false, false)}})
	return nil
}
