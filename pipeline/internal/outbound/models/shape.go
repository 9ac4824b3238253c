package models

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/kit/text"
)

// outlineBytes leaves room in a recorded error for what was expected.
const outlineBytes = 80

// outline says what a body is, for an error. It names the fields of JSON and quotes no value, since errors are logged.
func outline(body []byte) string {
	body = bytes.TrimSpace(body)
	if len(body) == 0 {
		return "empty"
	}
	if !json.Valid(body) {
		return fmt.Sprintf("not JSON: %q", text.Line(string(body), outlineBytes/2))
	}
	switch body[0] {
	case '{':
		return "an object with " + outlineFields(body)
	case '[':
		return "a list"
	case '"':
		return "a string"
	case 'n', 't', 'f':
		return string(body)
	}
	return "a number"
}

func outlineFields(object []byte) string {
	var quoted []string
	for name := range jsontext.Members(object) {
		quoted = append(quoted, `"`+name+`"`)
		if len(quoted) == outlineBytes {
			break
		}
	}
	if len(quoted) == 0 {
		return "no fields"
	}
	return text.Line(strings.Join(quoted, ", "), outlineBytes)
}

// hasField reports whether an object has a field by one of the names. Like encoding/json, it ignores their case.
func hasField(object []byte, names ...string) bool {
	for name := range jsontext.Members(object) {
		if slices.Contains(names, strings.ToLower(name)) {
			return true
		}
	}
	return false
}

// checkFields refuses JSON that is not an object, or that has a field which decoding would pass over.
func checkFields(what string, object []byte, allowed ...string) error {
	if !bytes.HasPrefix(object, []byte("{")) {
		return fmt.Errorf("the field %q is %s; send an object", what, outline(object))
	}
	var seen []string
	for name := range jsontext.Members(object) {
		field := strings.ToLower(name)
		if !slices.Contains(allowed, field) {
			return fmt.Errorf(`%q has no field %.40q; it takes "%s"`, what, name, strings.Join(allowed, `", "`))
		}
		if slices.Contains(seen, field) {
			return fmt.Errorf("%q has %q twice; send it once", what, name)
		}
		seen = append(seen, field)
	}
	return nil
}
