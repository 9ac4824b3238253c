package tune

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/window"
)

// ExampleLine is one line of a trace.
const ExampleLine = `{"conversation": "ann", "at": "2026-01-31T09:00:00.250Z", "text": "hi"}`

// ReadTrace reads JSON Lines. It skips empty lines, and ignores fields that it does not know.
func ReadTrace(r io.Reader) (messages []Message, err error) {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, math.MaxInt)
	for number := 1; lines.Scan(); number++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(line) == 0 {
			continue
		}
		m, err := parseLine(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		messages = append(messages, m)
	}
	return messages, lines.Err()
}

func parseLine(line []byte) (Message, error) {
	var fields struct {
		Conversation json.RawMessage `json:"conversation"`
		At           json.RawMessage `json:"at"`
		Text         *string         `json:"text"`
	}
	if !utf8.Valid(line) || bytes.ContainsRune(line, 0) {
		return Message{}, errors.New("it is not UTF-8 text; unpack the file if it is compressed, and save it as UTF-8")
	}
	if line[0] != '{' || !json.Valid(line) {
		return Message{}, errors.New("it is not one JSON object; write each message on a line of its own, like " + ExampleLine)
	}
	if err := json.Unmarshal(line, &fields); err != nil {
		return Message{}, jsontext.Describe(err)
	}
	var conversation journal.ID
	if json.Unmarshal(fields.Conversation, &conversation) != nil || conversation == "" || fields.At == nil || fields.Text == nil {
		return Message{}, errors.New(`it needs a "conversation", an "at" and a "text", like ` + ExampleLine)
	}
	written := strings.Replace(strings.Trim(string(fields.At), `"`), " ", "T", 1)
	at, err := time.Parse(time.RFC3339, written)
	if err != nil {
		at, err = time.Parse("2006-01-02T15:04:05Z0700", written)
	}
	if err != nil {
		return Message{}, fmt.Errorf(`"at" is %.40s; give a time with its zone, such as "2026-01-31T09:00:00.250Z"`, fields.At)
	}
	return Message{string(conversation), window.Message{At: at, Shape: window.ShapeOf(*fields.Text, false, false)}}, nil
}
