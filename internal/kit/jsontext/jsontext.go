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

// Describe rewords an error about a field in terms of JSON, not of Go.
func Describe(err error) error {
	if _, bad := errors.AsType[base64.CorruptInputError](err); bad {
		return fmt.Errorf("an attachment's data is not base64 (%w); encode it so", err)
	}
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok || wrong.Field == "" {
		return err
	}
	want := cmp.Or(map[reflect.Kind]string{
		reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "a list", reflect.Struct: "an object",
	}[wrong.Type.Kind()], "a whole number")
	return fmt.Errorf("the field %q is a JSON %s; send it as %s", wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:], wrong.Value, want)
}
