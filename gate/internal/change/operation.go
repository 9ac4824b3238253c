package change

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

type verb string

// The verbs of RFC 6902.
const (
	opAdd     verb = "add"
	opRemove  verb = "remove"
	opReplace verb = "replace"
	opMove    verb = "move"
	opCopy    verb = "copy"
	opTest    verb = "test"
)

// opDiscard is a merge patch's null, which removes a member only if there is one.
const opDiscard verb = "discard"

// operation is one step of a patch. Its value is kept as compact JSON, since a patch may be applied more than once.
type operation struct {
	verb       verb
	path, from pointer
	value      string
}

func parseOperation(object *value) (op operation, err error) {
	if name := object.member("op"); name.isString() {
		op.verb = verb(unquote(name.text))
	}
	switch op.verb {
	case opAdd, opReplace, opTest:
		if object.member("value") == nil {
			return op, errors.New(`it has no "value"; give one`)
		}
		op.value = object.member("value").text
	case opMove, opCopy:
		if op.from, err = pointerIn(object, "from"); err != nil {
			return op, err
		}
	case opRemove:
	default:
		return op, errors.New(`it has no known "op"; use add, remove, replace, move, copy or test`)
	}
	op.path, err = pointerIn(object, "path")
	switch {
	case err != nil:
		return op, err
	case op.verb == opMove && op.path.isInside(op.from):
		return op, errors.New("it would move a value into itself; add the value instead")
	case op.verb == opRemove && len(op.path) == 0:
		return op, errors.New("it would remove the whole document; delete the document instead")
	}
	return op, nil
}

var errLoneOperation = fmt.Errorf(`%w: it is one operation of a JSON Patch; put it in a list, as in [{…}]. To set keys named "op" and "path", use such a list too`, ErrMalformed)

// isOperation reports whether a value looks like an operation, even a faulty one. As a merge patch, it would overwrite the keys "op" and "path".
func isOperation(object *value) bool {
	name, path := object.member("op"), object.member("path")
	if !name.isString() || !path.isString() {
		return false
	}
	hasVerb := slices.Contains([]verb{opAdd, opRemove, opReplace, opMove, opCopy, opTest}, verb(strings.ToLower(unquote(name.text))))
	hasOperand := object.member("value") != nil || object.member("from") != nil
	if slices.ContainsFunc(object.keys, func(k key) bool { return !slices.Contains([]string{"op", "path", "value", "from"}, k.name) }) {
		return hasVerb && strings.HasPrefix(unquote(path.text), "/")
	}
	return hasVerb || hasOperand
}

func pointerIn(object *value, name string) (pointer, error) {
	if !object.member(name).isString() {
		return nil, fmt.Errorf(`it has no %q; give one as a string, like "/a"`, name)
	}
	return parsePointer(unquote(object.member(name).text))
}
