package change

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/turngate/turngate/internal/kit/text"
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
func checkJSON(content string) error {
	if !text.Valid(content) {
		return errors.New("it is not UTF-8 text")
	}
	if err := json.Unmarshal([]byte(content), new(json.RawMessage)); err != nil {
		return err
	}
	decoder := json.NewDecoder(strings.NewReader(content))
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

// widestIndent bounds how much indenting can swell a result.
const widestIndent = 4

// styledLike formats compact JSON with the original's indentation, line endings and byte-order mark.
func styledLike(original, compact string) string {
	bare := bareJSON(original)
	before, after, _ := strings.Cut(original, bare)
	text := compact
	if _, second, multiline := strings.Cut(bare, "\n"); multiline && len(compact) <= limits.Document {
		var indented bytes.Buffer
		_ = json.Indent(&indented, []byte(compact), "", second[:min(len(second)-len(strings.TrimLeft(second, " \t")), widestIndent)])
		text = strings.ReplaceAll(indented.String(), "\n", lineEnding(bare))
	}
	return before + text + after
}
