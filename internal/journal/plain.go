package journal

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/kit/jsontext"
)

// parsePlain reads a message that has only a text, an id and an author, and reports false for any other.
// Most are such, each is read three times, and the JSON decoder takes several times as long.
func parsePlain(data []byte) (m chat.Message, isPlain bool) {
	for name, value := range jsontext.Members(data) {
		text, isString := stringIn(value)
		switch {
		case isString && name == "text":
			m.Text = text
		case isString && name == "id":
			m.ID = text
		case isString && name == "author":
			m.Author = text
		default:
			return chat.Message{}, false
		}
	}
	return m, m.Text != "" && utf8.Valid(data) && json.Valid(data)
}

// stringIn returns the text of a JSON string. It leaves the check for control characters to its caller.
func stringIn(value []byte) (_ string, isString bool) {
	if len(value) < 2 || value[0] != '"' {
		return "", false
	}
	if !bytes.ContainsRune(value, '\\') {
		return string(value[1 : len(value)-1]), true
	}
	var text string
	err := json.Unmarshal(value, &text)
	return text, err == nil
}
