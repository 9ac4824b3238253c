package change

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/turngate/turngate/internal/limits"
)

// KeepsJSON refuses a change that makes valid JSON invalid. Outside .json files, JSON Lines are valid.
func KeepsJSON(name, before, after string) error {
	before, after = bareJSON(before), bareJSON(after)
	named := strings.EqualFold(path.Ext(name), ".json")
	valid := func(text string) bool { return checkJSON(text) == nil || !named && isJSONLines(text) }
	if wasJSON := (named || strings.IndexAny(before, "{[") == 0) && valid(before); !wasJSON || valid(after) {
		return nil
	}
	return fmt.Errorf("the document is valid JSON, and would no longer be: %w", checkJSON(after))
}

func bareJSON(text string) string {
	return strings.Trim(strings.TrimPrefix(text, byteOrderMark), " \t\r\n")
}

func isJSONLines(text string) bool {
	for line := range strings.Lines(text) {
		if line = bareJSON(line); line != "" && checkJSON(line) != nil {
			return false
		}
	}
	return true
}

// checkJSON validates JSON. It refuses a repeated key, since a reader would drop one value.
func checkJSON(text string) error {
	if !IsText(text) {
		return errors.New("it is not UTF-8 text")
	}
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return checkValue(decoder, 1)
}

func checkValue(decoder *json.Decoder, depth int) error {
	open, err := decoder.Token()
	if _, nested := open.(json.Delim); !nested {
		return err
	}
	if depth > limits.JSONDepth {
		return fmt.Errorf("it nests deeper than %d levels", limits.JSONDepth)
	}
	seen := map[json.Token]bool{}
	for decoder.More() {
		if open == json.Delim('{') {
			key, _ := decoder.Token() // The text is known to be valid.
			if seen[key] {
				return fmt.Errorf("the key %.80q stands twice in one object", key)
			}
			seen[key] = true
		}
		if err := checkValue(decoder, depth+1); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

// value is valid JSON whose members are read when first needed. A nil *value is absent.
type value struct {
	raw     json.RawMessage
	keys    []string // in the order written
	members map[string]*value
}

func (v *value) isObject() bool { return v != nil && v.raw[0] == '{' }

func (v *value) member(key string) *value {
	if !v.isObject() {
		return nil
	}
	v.expand()
	return v.members[key]
}

func (v *value) expand() {
	if v.members != nil {
		return
	}
	v.members = map[string]*value{}
	decoder := json.NewDecoder(bytes.NewReader(v.raw))
	for _, _ = decoder.Token(); decoder.More(); {
		token, _ := decoder.Token()
		key, _ := token.(string)
		member := &value{}
		_ = decoder.Decode(&member.raw)
		v.keys, v.members[key] = append(v.keys, key), member
	}
}

// canonical returns the value compacted, with sorted keys. Numbers keep their digits.
func (v *value) canonical() string {
	if v == nil {
		return ""
	}
	var tree any // Only encoding/json looks inside.
	decoder := json.NewDecoder(bytes.NewReader(v.raw))
	decoder.UseNumber()
	_ = decoder.Decode(&tree)
	text, _ := json.Marshal(tree)
	return string(text)
}

// widestIndent bounds how much indenting can swell a result.
const widestIndent = 4

// styledLike formats compact JSON with the original's indentation, line endings and byte-order mark.
func styledLike(original string, compact []byte) string {
	bare := bareJSON(original)
	before, after, _ := strings.Cut(original, bare)
	text := string(compact)
	if _, second, multiline := strings.Cut(bare, "\n"); multiline && len(compact) <= limits.Document {
		var indented bytes.Buffer
		_ = json.Indent(&indented, compact, "", second[:min(len(second)-len(strings.TrimLeft(second, " \t")), widestIndent)])
		text = strings.ReplaceAll(indented.String(), "\n", lineEnding(bare))
	}
	return before + text + after
}
