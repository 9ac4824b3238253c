package change

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
)

// Patch is a JSON Patch (RFC 6902) or a JSON Merge Patch (RFC 7386).
type Patch struct {
	operations jsonpatch.Patch
	merge      *value // in place of operations
	touched    []pointer
}

// pointer is a parsed JSON Pointer.
type pointer []string

var (
	escapeStep   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapeStep = strings.NewReplacer("~1", "/", "~0", "~")
)

func (p pointer) String() string {
	var s strings.Builder
	for _, step := range p {
		s.WriteString("/" + escapeStep.Replace(step))
	}
	return s.String()
}

func (p pointer) then(step string) pointer { return append(slices.Clip(p), step) }

// ParseJSONPatch reads a list of operations.
func ParseJSONPatch(text string) (p Patch, err error) {
	text = bareJSON(text)
	if _, err = jsontext.List[json.RawMessage]([]byte(text), limits.PatchOperations); err == nil {
		err = checkJSON(text)
	}
	if err == nil {
		p.operations, err = jsonpatch.DecodePatch([]byte(text))
	}
	if err != nil || len(p.operations) == 0 {
		return p, malformed(err, fmt.Sprintf(`a list of 1 to %d operations, like [{"op": "add", "path": "/a", "value": 1}]`, limits.PatchOperations))
	}
	for _, operation := range p.operations {
		path, _ := operation.Path() // DecodePatch has checked both.
		paths := []string{path}
		if kind := operation.Kind(); kind == "move" || kind == "copy" {
			from, _ := operation.From()
			if from == "" || kind == "move" && strings.HasPrefix(path, from+"/") {
				return p, fmt.Errorf("%w: it would %s a value into itself; add the value instead", ErrMalformed, kind)
			}
			paths = append(paths, from)
		}
		for _, path := range paths {
			steps := strings.Split(path, "/")
			if steps[0] != "" {
				return p, fmt.Errorf("%w: the path %.80q is not a JSON Pointer; begin it with /", ErrMalformed, path)
			}
			for i := range steps {
				steps[i] = unescapeStep.Replace(steps[i])
			}
			p.touched = append(p.touched, steps[1:])
		}
	}
	return p, p.checkKeys()
}

// checkKeys refuses the empty key, which the library mishandles.
func (p Patch) checkKeys() error {
	if slices.ContainsFunc(p.touched, func(path pointer) bool { return slices.Contains(path, "") }) {
		return fmt.Errorf(`%w: a patch cannot reach the key ""; use an edit, or put the whole document`, ErrMalformed)
	}
	return nil
}

// ParseMergePatch reads an object of values to set, in which null removes a key.
func ParseMergePatch(text string) (Patch, error) {
	text = bareJSON(text)
	if err := checkJSON(text); err != nil || text[0] != '{' {
		return Patch{}, malformed(err, `an object, like {"a": 1}`)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if countLeaves(decoder, limits.PatchOperations) > limits.PatchOperations {
		return Patch{}, fmt.Errorf("%w: it sets too many values; set at most %d at once", ErrMalformed, limits.PatchOperations)
	}
	p := Patch{merge: &value{raw: json.RawMessage(text)}}
	p.touched = leaves(p.merge, nil)
	return p, p.checkKeys()
}

// countLeaves reads one valid value and counts what [leaves] would return for it, without
// the far greater memory that building them takes. It stops once the count is over limit.
func countLeaves(decoder *json.Decoder, limit int) (count int) {
	opening, _ := decoder.Token()
	if _, nested := opening.(json.Delim); !nested {
		return 1
	}
	for decoder.More() {
		if opening == json.Delim('[') {
			_ = decoder.Decode(new(json.RawMessage)) // An array is one leaf, whatever it holds.
			continue
		}
		_, _ = decoder.Token() // This is the key.
		if count += countLeaves(decoder, limit-count); count > limit {
			return count
		}
	}
	_, _ = decoder.Token()
	return max(count, 1)
}

func malformed(cause error, want string) error {
	if cause != nil {
		return fmt.Errorf("%w: %.200s; send %s", ErrMalformed, cause.Error(), want)
	}
	return fmt.Errorf("%w; send %s", ErrMalformed, want)
}

func leaves(patch *value, at pointer) (all []pointer) {
	if patch.isObject() {
		patch.expand()
	}
	for _, key := range patch.keys {
		all = append(all, leaves(patch.members[key], at.then(key))...)
	}
	if len(all) == 0 && len(at) > 0 {
		return []pointer{at}
	}
	return all
}

// Apply patches current, unless something that the patch touches differs from base.
func (p Patch) Apply(base, current string) (string, error) {
	if err := checkJSON(bareJSON(current)); err != nil {
		return "", fmt.Errorf("%w: the document is not JSON that can be patched: %w", ErrInapplicable, err)
	}
	now := &value{raw: json.RawMessage(bareJSON(current))}
	if base != current {
		if checkJSON(bareJSON(base)) != nil {
			return "", fmt.Errorf("%w: the base is not JSON", ErrOverlap)
		}
		if changed, found := p.firstChanged(&value{raw: json.RawMessage(bareJSON(base))}, now); found {
			return "", fmt.Errorf("%w: the value at %.200q has changed since the base", ErrOverlap, changed)
		}
	}
	operations := p.operations
	if p.merge != nil {
		if !now.isObject() {
			return "", fmt.Errorf("%w: a merge patch would replace this whole document, which is not an object", ErrInapplicable)
		}
		operations = mergeOperations(p.merge, now, nil)
	}
	patched, err := apply(operations, now.raw)
	if err != nil {
		return "", fmt.Errorf("%w: %.200s", ErrInapplicable, err.Error())
	}
	return styledLike(current, patched), nil
}

// firstChanged finds a touched value that differs from base. Arrays are compared whole, since indexes shift.
func (p Patch) firstChanged(base, current *value) (pointer, bool) {
	compared := map[[2]*value]bool{}
	for _, path := range p.touched {
		then, now, depth := base, current, 0
		// An object that another writer has created is no conflict in itself.
		for ; depth < len(path) && now.isObject() && (then == nil || then.isObject()); depth++ {
			then, now = then.member(path[depth]), now.member(path[depth])
		}
		if pair := [2]*value{then, now}; !compared[pair] {
			if compared[pair] = true; then.canonical() != now.canonical() {
				return path[:depth], true
			}
		}
	}
	return nil, false
}

// mergeOperations converts a merge patch to a JSON Patch. The library's own
// MergePatch drops nulls in objects inside arrays, and rewrites strings.
func mergeOperations(patch, target *value, at pointer) (operations jsonpatch.Patch) {
	for _, key := range patch.keys {
		set, path, existing := patch.members[key], at.then(key), target.member(key)
		switch {
		case bytes.Equal(set.raw, []byte("null")):
			if existing != nil {
				operations = append(operations, operation("remove", path, set.raw))
			}
		case set.isObject():
			if !existing.isObject() {
				operations = append(operations, operation("add", path, json.RawMessage("{}")))
			}
			operations = append(operations, mergeOperations(set, existing, path)...)
		default:
			operations = append(operations, operation("add", path, set.raw))
		}
	}
	return operations
}

func operation(kind string, path pointer, value json.RawMessage) jsonpatch.Operation {
	quoted := func(s string) *json.RawMessage {
		text, _ := json.Marshal(s) // A string always encodes.
		return new(json.RawMessage(text))
	}
	return jsonpatch.Operation{"op": quoted(kind), "path": quoted(path.String()), "value": &value}
}

func apply(operations jsonpatch.Patch, document []byte) (patched []byte, err error) {
	defer func() {
		if recover() != nil { // The library does not expect a null everywhere that one can stand.
			err = jsonpatch.ErrInvalid
		}
	}()
	return operations.ApplyWithOptions(document, &jsonpatch.ApplyOptions{AccumulatedCopySizeLimit: limits.Document})
}
