package completions

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/kit/jsontext"
)

// A request may have megabytes of history and images, and the requests of a burst keep their order only if each is
// quickly read. So its JSON is checked once. After that its messages are only cut apart and joined, and never decoded whole.

const messagesField = "messages"

// Decode is [api.Decode], without the two passes that it makes over the body before it hands that on.
func Decode(body []byte) (r Request, _ error) {
	if utf8.Valid(body) && r.UnmarshalJSON(body) == nil {
		return r, nil
	}
	return api.Decode[Request](body) // It takes a byte order mark, and says what is wrong.
}

// UnmarshalJSON keeps the fields and the messages as they were written, but for white space. It checks data itself.
func (r *Request) UnmarshalJSON(data []byte) error {
	var compact bytes.Buffer
	if err := json.Compact(&compact, data); err != nil {
		return err
	}
	*r = Request{others: map[string]json.RawMessage{}}
	if err := json.Unmarshal(only(compact.Bytes(), "user", "stream", "stream_options"), &r.Envelope); err != nil {
		return err
	}
	for name, value := range jsontext.Members(compact.Bytes()) {
		r.others[name] = value
	}
	list, given := r.others[messagesField]
	if !given {
		return errNoMessages
	}
	delete(r.others, messagesField)
	return r.readMessages(list)
}

func (r *Request) readMessages(list []byte) error {
	written := slices.Collect(jsontext.Items(list))
	if len(written) > 0 {
		heads := make([][]byte, len(written))
		for i, message := range written {
			heads[i] = only(message, "role", "name")
		}
		list = listOf(heads)
	}
	// The list is decoded as a field, so that an error names it.
	if err := json.Unmarshal(withMessages([]byte("{}"), list), &r.Envelope); err != nil {
		return err
	}
	for i, message := range written {
		r.Messages[i].written = message
		for name, value := range jsontext.Members(message) {
			if strings.EqualFold(name, "content") {
				r.Messages[i].Content = value
			}
		}
	}
	return nil
}

// only returns an object without the members that a struct with those fields would not read. Other JSON is returned as it is.
func only(object []byte, fields ...string) []byte {
	if object[0] != '{' {
		return object
	}
	kept := []byte("{")
	for name, value := range jsontext.Members(object) {
		if i := slices.IndexFunc(fields, func(field string) bool { return strings.EqualFold(field, name) }); i >= 0 {
			kept = append(append(kept, `"`+fields[i]+`":`...), value...)
			kept = append(kept, ',')
		}
	}
	return append(bytes.TrimSuffix(kept, []byte(",")), '}')
}

// encode returns the request's JSON, which is the same for any two with the same digest and messages.
func (r Request) encode() []byte { return withMessages(encoded(r.others), asWritten(r.Messages)) }

// withMessages adds that field to a compact object.
func withMessages(object, list []byte) []byte {
	name := `,"` + messagesField + `":`
	if string(object) == "{}" {
		name = name[1:]
	}
	return slices.Concat(object[:len(object)-1], []byte(name), list, []byte("}"))
}

// asWritten returns messages as a list in JSON.
func asWritten(messages []Message) json.RawMessage {
	written := make([][]byte, len(messages))
	for i, m := range messages {
		written[i] = m.written
	}
	return listOf(written)
}

func listOf(items [][]byte) []byte {
	parts := [][]byte{[]byte("[")}
	for i, item := range items {
		if i > 0 {
			parts = append(parts, []byte(","))
		}
		parts = append(parts, item)
	}
	return bytes.Join(append(parts, []byte("]")), nil)
}
