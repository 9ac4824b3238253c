// Package shape finds the fields of a request that nothing would read, so that they can be refused or named.
package shape

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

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
}

// Of returns the names that encoding/json reads into a type.
func Of(t reflect.Type) Shape {
	switch t.Kind() {
	case reflect.Pointer:
		return Of(t.Elem())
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
	object   Shape
}

// Strays returns the first members that are unknown, wrongly cased or repeated.
func (s Shape) Strays(data []byte) []Stray {
	search := straySearch{exactCase: true}
	search.visit(s, data, "")
	return search.found
}

// Ignored names the first members that have no effect on decoding. A wrongly cased one does have its effect.
func (s Shape) Ignored(data []byte) (names []string) {
	var search straySearch
	search.visit(s, bytes.TrimPrefix(data, []byte("\uFEFF")), "")
	for _, stray := range search.found {
		names = append(names, stray.Within+stray.Name)
	}
	return names
}

type straySearch struct {
	exactCase bool
	found     []Stray
}

func (search *straySearch) visit(s Shape, data []byte, at string) {
	if s.Fields != nil {
		search.visitObject(s, data, at)
	}
	if s.Items != nil {
		i := 0
		for item := range jsontext.Items(jsontext.Unquoted(data)) {
			if len(item) > len("{}") && len(search.found) < limits.IgnoredNames {
				search.visit(*s.Items, item, fmt.Sprintf("%s[%d].", at, i))
			}
			i++
		}
	}
}

func (search *straySearch) visitObject(s Shape, data []byte, within string) {
	seen := make([]string, 0, 8)
	for name, value := range jsontext.Members(data) {
		if len(search.found) == limits.IgnoredNames {
			return
		}
		field, known := s.fieldFor(name, search.exactCase)
		if repeated := known && slices.Contains(seen, field); repeated || !known {
			search.found = append(search.found, Stray{Within: within, Name: text.Line(name, limits.IgnoredName), Repeated: repeated, object: s})
			continue
		}
		seen = append(seen, field)
		search.visit(s.Fields[field], value, within+field)
	}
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
