package jsontext

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
)

const space = " \t\r\n"

// Unquoted returns the list or object that a JSON string holds, and any other JSON as it is. Models often quote one.
// What the string holds may be broken, so that the caller can say where.
func Unquoted(data []byte) []byte {
	var inner string
	if !bytes.HasPrefix(data, []byte(`"`)) || json.Unmarshal(data, &inner) != nil {
		return data
	}
	if held := bytes.TrimSpace([]byte(inner)); len(held) > 0 && (held[0] == '[' || held[0] == '{') {
		return held
	}
	return data
}

// OrEmptyObject returns {} for a request that is empty or null, and any other without its byte order mark.
func OrEmptyObject(data []byte) []byte {
	data = bytes.Trim(bytes.TrimPrefix(data, []byte("\uFEFF")), space)
	if len(data) == 0 || string(data) == "null" {
		return []byte("{}")
	}
	return data
}

// WithMember adds a member to the end of an object. Other JSON is returned as it is.
func WithMember[T any](object []byte, name string, value T) []byte {
	open, closed := bytes.CutSuffix(bytes.TrimSpace(object), []byte("}"))
	member, err := Marshal(map[string]T{name: value})
	if !closed || err != nil {
		return object
	}
	if len(bytes.TrimSpace(open)) == 1 {
		return member
	}
	return slices.Concat(open, []byte(","), member[1:])
}

// Items yields the items of a list.
func Items(list []byte) iter.Seq[[]byte] { return parts(list, '[') }

// Members yields the names and values of an object, repeated ones too.
func Members(object []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		var name []byte
		for part := range parts(object, '{') {
			if name == nil {
				name = part
				continue
			}
			if !yield(nameOf(name), part) {
				return
			}
			name = nil
		}
	}
}

func nameOf(quoted []byte) string {
	if !bytes.Contains(quoted, []byte(`\`)) {
		return string(bytes.Trim(quoted, `"`))
	}
	var name string
	_ = json.Unmarshal(quoted, &name) // Whoever decodes the request reports broken JSON.
	return name
}

// parts yields the items of a list, or the names and values of an object in turn. It copies
// and checks nothing, because every chat message passes through here before it is decoded.
func parts(data []byte, opening byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		rest, opened := bytes.CutPrefix(bytes.TrimLeft(data, space), []byte{opening})
		for opened {
			rest = bytes.TrimLeft(rest, space+",:")
			length := valueLength(rest)
			if length == 0 || !yield(rest[:length]) {
				return
			}
			rest = rest[length:]
		}
	}
}

// valueLength returns the length of the value that data begins with, or 0 if it begins with none.
func valueLength(data []byte) int {
	depth := 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i += stringLength(data[i:]) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth < 0 {
				return i
			}
		case ',', ':', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return i
			}
		}
	}
	return len(data)
}

// stringLength returns the length of the string that data begins with. It ends at the first quote after an even number of backslashes.
func stringLength(data []byte) int {
	for end := 1; ; {
		quote := bytes.IndexByte(data[end:], '"')
		if quote < 0 {
			return len(data)
		}
		before := data[end : end+quote]
		end += quote + 1
		if backslashes := len(before) - len(bytes.TrimRight(before, `\`)); backslashes%2 == 0 {
			return end
		}
	}
}

// mostValues returns at least the number of names and values in a JSON value, since each but the first follows a sign.
func mostValues(data []byte) int {
	values := 1
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i += stringLength(data[i:]) - 1
		case '{', '[', ',', ':':
			values++
		}
	}
	return values
}
