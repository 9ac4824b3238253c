package change

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/turngate/turngate/internal/kit/diff"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

// KeepsJSON refuses a change that makes valid JSON invalid. Outside .json files, JSON Lines are valid.
func KeepsJSON(name, before, after string) error {
	named := strings.EqualFold(path.Ext(name), ".json")
	if !named && strings.IndexAny(bareJSON(before), "{[") != 0 {
		return nil
	}
	if !named && changesOnlyJSONLines(before, after) {
		return nil
	}
	after = strings.TrimPrefix(after, byteOrderMark)
	err := checkJSON(after)
	if err == nil || !named && checkJSONLines(after) == nil {
		return nil
	}
	before = bareJSON(before)
	whole := checkJSON(before) == nil
	byLine := !named && checkJSONLines(before) == nil
	if byLine {
		err = checkJSONLines(after)
	}
	if !whole && !byLine {
		return nil
	}
	return fmt.Errorf("the document is valid JSON, and would no longer be: %w%s", err, surroundings(after, err))
}

// changesOnlyJSONLines reports whether a text begins as JSON Lines, and each changed line is JSON. It spares an append the check of a whole log.
func changesOnlyJSONLines(before, after string) bool {
	first, _, _ := strings.Cut(before, "\n")
	_, changed := diff.Differing(before, after)
	return checkJSON(bareJSON(first)) == nil && checkJSONLines(changed) == nil
}

// surroundings quotes the text around a fault, since its author has not seen the result that has it.
func surroundings(content string, fault error) string {
	placed, ok := errors.AsType[*jsontext.PlacedError](fault)
	if !ok {
		return ""
	}
	from, to := max(placed.Offset-wordsShown, 0), min(placed.Offset+wordsShown/2, len(content))
	return fmt.Sprintf(" of the result, near %q", content[runeStart(content, from):runeStart(content, to)])
}

func bareJSON(text string) string {
	return strings.Trim(strings.TrimPrefix(text, byteOrderMark), " \t\r\n")
}

func checkJSONLines(content string) error {
	start := 0
	for line := range strings.Lines(content) {
		if bare := bareJSON(line); bare != "" {
			err := checkJSON(bare)
			if placed, ok := errors.AsType[*jsontext.PlacedError](err); ok {
				return jsontext.At([]byte(content), start+strings.Index(line, bare)+placed.Offset, placed.Cause)
			}
			if err != nil {
				return err
			}
		}
		start += len(line)
	}
	return nil
}

// checkJSON validates JSON. It refuses a repeated key, since a reader would drop one value.
func checkJSON(content string) error {
	if !text.Valid(content) {
		return errors.New("it is not UTF-8 text")
	}
	if err := jsontext.Check([]byte(content)); err != nil {
		return err
	}
	decoder := json.NewDecoder(strings.NewReader(content))
	decoder.UseNumber()
	if err := checkValue(decoder, 1); err != nil {
		return jsontext.At([]byte(content), int(decoder.InputOffset())-1, err)
	}
	return nil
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
		text = endedLike(bare, indented.String())
	}
	return before + text + after
}
