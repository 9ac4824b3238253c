package shape

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"github.com/turngate/turngate/internal/kit/jsontext"
)

// Decode is [json.Unmarshal], but takes a whole number in any spelling, such as 1200.0 or 1.2e3, as JSON Schema does.
func Decode[T any](data []byte) (T, error) {
	var value, again T
	err := json.Unmarshal(data, &value)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); !ok || !strings.HasPrefix(wrong.Value, "number ") {
		return value, err
	}
	err = json.Unmarshal(Of(reflect.TypeFor[T]()).withPlainNumbers(bytes.TrimSpace(data)), &again)
	return again, err
}

// withPlainNumbers returns valid JSON with only digits where the shape has a whole number. Other numbers keep their spelling.
func (s Shape) withPlainNumbers(data []byte) []byte {
	var parts [][]byte
	switch list := jsontext.Unquoted(data); {
	case s.whole:
		return []byte(jsontext.PlainNumber(string(data)))
	case s.Fields != nil && data[0] == '{':
		for name, value := range jsontext.Members(data) {
			field, _ := s.fieldFor(name, false)
			quoted, _ := json.Marshal(name) // A string always encodes.
			parts = append(parts, append(append(quoted, ':'), s.Fields[field].withPlainNumbers(value)...))
		}
		return joined('{', parts, '}')
	case s.Items != nil && list[0] == '[' && json.Valid(list):
		for item := range jsontext.Items(list) {
			parts = append(parts, s.Items.withPlainNumbers(item))
		}
		return joined('[', parts, ']')
	}
	return data
}

func joined(opening byte, parts [][]byte, closing byte) []byte {
	return append(append([]byte{opening}, bytes.Join(parts, []byte(","))...), closing)
}
