// Package jsontext writes JSON, and errors about JSON, for people to read.
package jsontext

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// Marshal encodes v as it is stored. Leaving HTML unescaped keeps it readable
// in the nats CLI, and within the size that the limits assume.
func Marshal[T any](v T) ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSuffix(data.Bytes(), []byte("\n")), err
}

// Describe rewords an error about a field in terms of JSON, not of Go. The error does not tell a field from an item of its list, so the words fit both.
func Describe(err error) error {
	if _, bad := errors.AsType[base64.CorruptInputError](err); bad {
		return fmt.Errorf("an attachment's data is not base64 (%w); encode it so", err)
	}
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	want := cmp.Or(map[reflect.Kind]string{
		reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "a list", reflect.Struct: "an object", reflect.Map: "an object",
	}[wrong.Type.Kind()], "a whole number")
	holder := "it"
	if wrong.Field != "" {
		holder = fmt.Sprintf("the field %q", wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:])
	}
	return fmt.Errorf("%s has a JSON %s where %s belongs", holder, wrong.Value, want)
}

// ErrTooMany means that a list has more items than its limit.
var ErrTooMany = errors.New("the list is too long")

// List decodes a list of up to limit items. Of a longer one it returns one item more, and
// [ErrTooMany]. A million empty objects are little JSON, and would take far more memory.
func List[T any](data []byte, limit int) (items []T, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if opening, _ := decoder.Token(); opening != json.Delim('[') {
		return nil, json.Unmarshal(data, &items) // It takes null, and says what else it has found.
	}
	items = []T{}
	for decoder.More() && len(items) <= limit {
		var item T
		if err := decoder.Decode(&item); err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if len(items) > limit {
		return items, ErrTooMany
	}
	return items, nil
}

// HasMoreThan reports whether JSON has more than so many names and values, at any depth. It keeps none of them.
func HasMoreThan(data []byte, values int) bool {
	if mostValues(data) <= values {
		return false
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for values >= 0 {
		token, err := decoder.Token()
		if err != nil {
			return false
		}
		if token != json.Delim(']') && token != json.Delim('}') {
			values--
		}
	}
	return true
}
