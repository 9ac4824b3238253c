package change

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/turngate/turngate/internal/kit/diff"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
)

// value is valid JSON whose parts are read when first needed. A nil *value is absent.
// Numbers, strings and keys keep the spelling that they were written in.
type value struct {
	text     string // compact, and out of date once an expanded value is changed
	expanded bool
	keys     []key // in the order written
	members  map[string]*value
	elements []*value

	knownFingerprint string
}

// key is a member's name, and that name as its JSON string was written.
type key struct{ name, quoted string }

// parseValue reads a document or a patch.
func parseValue(text string) (*value, error) {
	text = strings.TrimPrefix(text, byteOrderMark)
	if err := checkJSON(text); err != nil {
		return nil, err
	}
	if len(text) > limits.PatchedValues && (diff.TooLong(text) || jsontext.HasMoreThan([]byte(text), limits.PatchedValues)) {
		return nil, fmt.Errorf("it has over %d keys and values, or lines; use an edit or a put", limits.PatchedValues)
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, []byte(text))
	return &value{text: compact.String()}, err
}

func (v *value) isObject() bool { return v != nil && v.text[0] == '{' }

func (v *value) isArray() bool { return v != nil && v.text[0] == '[' }

func (v *value) isString() bool { return v != nil && v.text[0] == '"' }

// expand reads the members or the elements, and returns v.
func (v *value) expand() *value {
	if v.expanded || !v.isObject() && !v.isArray() {
		return v
	}
	v.expanded = true
	if v.isObject() {
		v.members = map[string]*value{}
	}
	for rest := v.text[1 : len(v.text)-1]; rest != ""; {
		var first, second string
		if first, rest = cutValue(rest); v.isArray() {
			v.elements = append(v.elements, &value{text: first})
			continue
		}
		second, rest = cutValue(rest)
		v.set(key{name: unquote(first), quoted: first}, &value{text: second})
	}
	return v
}

// cutValue splits compact JSON at the comma or colon that follows its first value.
func cutValue(text string) (first, rest string) {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case depth == 0 && (c == ',' || c == ':'):
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}

func unquote(quoted string) (text string) {
	if !strings.Contains(quoted, `\`) {
		return quoted[1 : len(quoted)-1]
	}
	_ = json.Unmarshal([]byte(quoted), &text) // The string is known to be valid.
	return text
}

func (v *value) member(name string) *value {
	if !v.isObject() {
		return nil
	}
	return v.expand().members[name]
}

// child returns the member or the element that one step of a pointer names.
func (v *value) child(step string) *value {
	if !v.isArray() {
		return v.member(step)
	}
	if i, valid := arrayIndex(step); valid && i < len(v.expand().elements) {
		return v.elements[i]
	}
	return nil
}

// set gives an object a member. One that it has already keeps its place.
func (v *value) set(k key, member *value) {
	if v.member(k.name) == nil {
		v.keys = append(v.keys, k)
	}
	v.members[k.name] = member
}

// String returns the value as compact JSON, with any changes.
func (v *value) String() string {
	var text strings.Builder
	v.write(&text)
	return text.String()
}

func (v *value) write(text *strings.Builder) {
	if !v.expanded {
		text.WriteString(v.text)
		return
	}
	text.WriteByte(v.text[0])
	separator := ""
	for _, k := range v.keys {
		text.WriteString(separator + k.quoted + ":")
		v.members[k.name].write(text)
		separator = ","
	}
	for _, element := range v.elements {
		text.WriteString(separator)
		element.write(text)
		separator = ","
	}
	text.WriteByte(v.text[len(v.text)-1])
}
