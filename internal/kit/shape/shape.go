// Package shape finds the fields of a request that nothing would read, so that they can be refused or named.
package shape

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

// Shape is the names that JSON may have, at every depth. The zero Shape allows any.
type Shape struct {
	// Fields is not nil for an object, and Items for a list.
	Fields map[string]Shape
	Items  *Shape
	whole  bool // it is a whole number
}

// Of returns the names that encoding/json reads into a type.
func Of(t reflect.Type) Shape {
	switch t.Kind() {
	case reflect.Pointer:
		return Of(t.Elem())
	case reflect.Int, reflect.Int32, reflect.Int64, reflect.Uint, reflect.Uint32, reflect.Uint64:
		return Shape{whole: true}
	case reflect.Slice:
		if items := Of(t.Elem()); items.Fields != nil {
			return Shape{Items: &items}
		}
	case reflect.Struct:
		fields := map[string]Shape{}
		for field := range t.Fields() {
			switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
			case field.Anonymous && name == "":
				maps.Copy(fields, Of(field.Type).Fields)
			case field.IsExported() && name != "-":
				fields[cmp.Or(name, field.Name)] = Of(field.Type)
			}
		}
		return Shape{Fields: fields}
	}
	return Shape{}
}

// Stray is a member of an object that its shape does not allow.
type Stray struct {
	// Within leads to the object, as in "edits[0].", and is empty at the top.
	Within, Name string
	// Repeated says that another member sets the same field.
	Repeated bool
	// Value is its JSON.
	Value  []byte
	object Shape
}

// Strays returns the first members that are unknown, wrongly cased or repeated.
func (s Shape) Strays(data []byte) []Stray { return first(s.strays(data, true)) }

// Unread yields all members that have no effect on decoding. A wrongly cased one does have its effect.
func (s Shape) Unread(data []byte) iter.Seq[Stray] {
	return s.strays(bytes.TrimPrefix(data, []byte("\uFEFF")), false)
}

// Ignored names the first of the members that are unread.
func (s Shape) Ignored(data []byte) (names []string) {
	for _, stray := range first(s.Unread(data)) {
		names = append(names, stray.Within+stray.Name)
	}
	return names
}

func first(strays iter.Seq[Stray]) (found []Stray) {
	for stray := range strays {
		found = append(found, stray)
		if len(found) == limits.IgnoredNames {
			break
		}
	}
	return found
}

func (s Shape) strays(data []byte, exactCase bool) iter.Seq[Stray] {
	return func(yield func(Stray) bool) { search{exactCase, yield}.visit(s, data, "") }
}

type search struct {
	exactCase bool
	yield     func(Stray) bool
}

// visit yields the strays in a value, and reports whether more are wanted.
func (search search) visit(s Shape, data []byte, at string) bool {
	switch {
	case s.Fields != nil:
		return search.visitObject(s, data, at)
	case s.Items != nil:
		return search.visitList(*s.Items, data, at)
	}
	return true
}

func (search search) visitList(items Shape, data []byte, at string) bool {
	i := 0
	for item := range jsontext.Items(jsontext.Unquoted(data)) {
		if len(item) > len("{}") && !search.visit(items, item, fmt.Sprintf("%s[%d].", at, i)) {
			return false
		}
		i++
	}
	return true
}

func (search search) visitObject(s Shape, data []byte, within string) (goesOn bool) {
	seen := make([]string, 0, 8)
	for name, value := range jsontext.Members(data) {
		field, known := s.fieldFor(name, search.exactCase)
		if known && !slices.Contains(seen, field) {
			seen = append(seen, field)
			goesOn = search.visit(s.Fields[field], value, within+field)
		} else {
			goesOn = search.yield(Stray{Within: within, Name: text.Line(name, limits.IgnoredName), Repeated: known, Value: value, object: s})
		}
		if !goesOn {
			return false
		}
	}
	return true
}

func (s Shape) fieldFor(name string, exactCase bool) (field string, known bool) {
	if _, known := s.Fields[name]; known || exactCase {
		return name, known
	}
	for field := range s.Fields {
		if strings.EqualFold(field, name) {
			return field, true
		}
	}
	return "", false
}

// Allowed returns the names that the stray's object may have, in order.
func (s Stray) Allowed() []string { return slices.Sorted(maps.Keys(s.object.Fields)) }

// Respells returns the field that the stray repeats or is [Alike], or "".
func (s Stray) Respells() string {
	for field := range s.object.Fields {
		if Alike(s.Name, field) {
			return field
		}
	}
	return ""
}

// Alike reports whether two names are the same but for case, "_" and "-". An empty name is like none.
// It allocates nothing, since each header of each request is compared.
func Alike(a, b string) bool {
	if a == "" || b == "" {
		return false
	}
	for {
		a, b = strings.TrimLeft(a, "_-"), strings.TrimLeft(b, "_-")
		if a == "" || b == "" {
			return a == b
		}
		_, sizeA := utf8.DecodeRuneInString(a)
		_, sizeB := utf8.DecodeRuneInString(b)
		if !strings.EqualFold(a[:sizeA], b[:sizeB]) {
			return false
		}
		a, b = a[sizeA:], b[sizeB:]
	}
}

// Meant returns the allowed name that the stray is a misspelling of, or else one that it has as a part, or "".
func (s Stray) Meant() (meant string) {
	bare := strings.NewReplacer("_", "", "-", "").Replace
	name := bare(strings.ToLower(s.Name))
	least := min(3, len(name)/3+1)
	for _, field := range s.Allowed() {
		if distance := levenshtein.ComputeDistance(name, bare(field)); distance < least {
			meant, least = field, distance
		}
	}
	for _, field := range s.Allowed() {
		if len(field) > 2 && (strings.HasPrefix(name, bare(field)) || strings.HasSuffix(name, bare(field))) {
			meant = cmp.Or(meant, field)
		}
	}
	return meant
}
