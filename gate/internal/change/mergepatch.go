package change

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/turngate/turngate/internal/limits"
)

// ParseMergePatch reads an object of values to set, in which null removes a key.
func ParseMergePatch(text string) (Patch, error) {
	object, err := parseValue(text)
	if err != nil || !object.isObject() {
		return Patch{}, malformed(err, `an object, like {"a": 1}`)
	}
	decoder := json.NewDecoder(strings.NewReader(object.text))
	decoder.UseNumber()
	if countLeaves(decoder, limits.PatchOperations) > limits.PatchOperations {
		return Patch{}, fmt.Errorf("%w: it sets too many values; set at most %d at once", ErrMalformed, limits.PatchOperations)
	}
	if isOperation(object) {
		return Patch{}, errLoneOperation
	}
	return Patch{merge: object.text}, nil
}

// countLeaves reads one valid value and counts the values that it sets, without
// the far greater memory that expanding it takes. It stops once the count is over limit.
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

// mergeOperations converts an object of a merge patch to operations, so that both kinds of patch follow the same rules.
func mergeOperations(patch, then, now *value, at pointer) (all []operation) {
	for _, k := range patch.expand().keys {
		all = append(all, setOperations(patch.members[k.name], then.member(k.name), now.member(k.name), at.then(k.name))...)
	}
	return all
}

func setOperations(set, then, now *value, at pointer) []operation {
	switch {
	case set.text == "null":
		return []operation{{verb: opDiscard, path: at}}
	case set.text == "{}" && now.isObject(): // This changes nothing, but conflicts as any other value would.
		return []operation{{verb: opReplace, path: at, value: now.text}}
	case set.isObject() && now.isObject():
		return mergeOperations(set, then, now, at)
	case set.isObject():
		return append([]operation{{verb: opAdd, path: at, value: "{}"}}, mergeOperations(set, then, nil, at)...)
	}
	if replacements := elementOperations(set, then, now, at); len(replacements) > 0 {
		return replacements
	}
	return []operation{{verb: opAdd, path: at, value: set.text}}
}

// elementOperations narrows an array to the elements that its author changed in place, if others have changed it too.
// A merge patch has to send an array whole, and setting it whole would undo their changes.
func elementOperations(set, then, now *value, at pointer) (all []operation) {
	if !set.isArray() || !then.isArray() || !now.isArray() || then.text == now.text {
		return nil
	}
	wanted := compareArrays(then, set)
	if wanted.shifted || len(set.elements) != len(then.elements) || len(wanted.changed) > limits.PatchOperations || equal(then, now) {
		return nil
	}
	for _, i := range wanted.changed {
		all = append(all, operation{verb: opReplace, path: at.then(strconv.Itoa(i)), value: set.elements[i].text})
	}
	return all
}
