package jsontext

import (
	"bytes"
	"encoding/json"
	"slices"
	"unicode/utf8"
)

// OnlyItem is the step of a [Path] into a list of one item.
const OnlyItem = "[]"

// Path leads to one string in a JSON value. It is a shortcut for values that mostly have nothing else of interest.
type Path struct {
	// Steps are names of members, or [OnlyItem].
	Steps []string
	// Unless names the members that must be absent or null in each object on the way.
	Unless []string
}

// locate returns the part of data that the path leads to, or nil.
func (p Path) locate(data []byte) []byte {
	value := data
	for _, step := range p.Steps {
		if step == OnlyItem {
			value = onlyItem(value)
		} else {
			value = p.member(value, step)
		}
	}
	if value == nil || !json.Valid(data) {
		return nil
	}
	return value
}

// stringOf decodes a string, and reports false for anything else.
func stringOf(value []byte) (string, bool) {
	inner, opened := bytes.CutPrefix(value, []byte(`"`))
	inner, closed := bytes.CutSuffix(inner, []byte(`"`))
	if !opened || !closed {
		return "", false
	}
	if !slices.ContainsFunc(inner, needsEscape) && utf8.Valid(inner) {
		return string(inner), true
	}
	var text string
	err := json.Unmarshal(value, &text)
	return text, err == nil
}

func needsEscape(b byte) bool { return b == '\\' || b == '"' || b < ' ' }

func onlyItem(list []byte) (found []byte) {
	for item := range parts(list, '[') {
		if found != nil {
			return nil
		}
		found = item
	}
	return found
}

// member returns the value of a member, or nil if the object is not as the path expects.
func (p Path) member(object []byte, wanted string) (found []byte) {
	var name []byte
	for part := range parts(object, '{') {
		if name == nil {
			name = part
			continue
		}
		bare := bytes.Trim(name, `"`)
		switch {
		case string(bare) == wanted && found == nil:
			found = part
		case string(bare) == wanted, slices.ContainsFunc(bare, mayHideAName):
			return nil
		case string(part) != "null" && slices.Contains(p.Unless, string(bare)):
			return nil
		}
		name = nil
	}
	return found
}

// mayHideAName reports whether a name with this byte could match another, since encoding/json unescapes names and ignores their case.
func mayHideAName(b byte) bool { return b == '\\' || b >= 'A' && b <= 'Z' || b >= utf8.RuneSelf }
