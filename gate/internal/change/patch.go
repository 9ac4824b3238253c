package change

import (
	"encoding/json"
	"fmt"

	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
)

// Patch is a JSON Patch (RFC 6902) or a JSON Merge Patch (RFC 7386).
type Patch struct {
	operations []operation
	merge      string // in place of operations, as compact JSON
}

// ParseJSONPatch reads a list of operations.
func ParseJSONPatch(text string) (p Patch, err error) {
	list, err := parseValue(text)
	switch {
	case isOperation(list):
		return p, errLoneOperation
	case list.isArray():
		_, err = jsontext.List[json.RawMessage]([]byte(list.text), limits.PatchOperations)
	}
	if err != nil || !list.isArray() {
		return p, malformed(err, fmt.Sprintf(`a list of up to %d operations, like [{"op": "add", "path": "/a", "value": 1}]`, limits.PatchOperations))
	}
	for i, object := range list.expand().elements {
		op, err := parseOperation(object)
		if err != nil {
			return Patch{}, fmt.Errorf("%w: in operation %d, %w", ErrMalformed, i+1, err)
		}
		p.operations = append(p.operations, op)
	}
	return p, nil
}

func malformed(cause error, want string) error {
	if cause != nil {
		return fmt.Errorf("%w: %.200s; send %s", ErrMalformed, cause.Error(), want)
	}
	return fmt.Errorf("%w; send %s", ErrMalformed, want)
}

// Apply patches current, unless something that the patch touches differs from base.
func (p Patch) Apply(base, current string) (string, error) {
	now, err := parseValue(current)
	if err != nil {
		return "", fmt.Errorf("%w: the document is not JSON that can be patched: %w", ErrInapplicable, err)
	}
	then := now
	if base != current {
		if then, err = parseValue(base); err != nil {
			return "", fmt.Errorf("%w: the base is not JSON", ErrOverlap)
		}
	}
	operations := p.operations
	if p.merge != "" {
		if !now.isObject() {
			return "", fmt.Errorf("%w: a merge patch would replace this whole document, which is not an object", ErrInapplicable)
		}
		operations = mergeOperations(&value{text: p.merge}, then, now, nil)
	}
	if len(operations) == 0 {
		return current, nil
	}
	if err := (place{then: then, now: now}).check(touchesOf(operations)); err != nil {
		return "", fmt.Errorf("%w: %w", ErrOverlap, err)
	}
	patched, err := applyAll(operations, now)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrInapplicable, err)
	}
	return styledLike(current, patched), nil
}

func applyAll(operations []operation, root *value) (string, error) {
	d := draft{root: root}
	for i, op := range operations {
		if err := d.apply(op); err != nil {
			return "", fmt.Errorf("in operation %d, %w", i+1, err)
		}
	}
	patched := d.root.String()
	if err := checkJSON(patched); err != nil {
		return "", fmt.Errorf("the result could not be patched again: %w", err)
	}
	return patched, nil
}
