package mcpapi

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/turngate/turngate/internal/kit/shape"
)

func inputSchema(request reflect.Type) *jsonschema.Schema {
	schema, err := jsonschema.ForType(request, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {AnyOf: []*jsonschema.Schema{{Type: "object"}, {Type: "array", Items: &jsonschema.Schema{Type: "object"}}}},
	}})
	if err != nil {
		panic(err) // The types are fixed, and tested.
	}
	simplify(schema)
	return schema
}

// simplify drops nullable types, which some model APIs refuse, and what only costs tokens.
func simplify(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if len(schema.Types) == 2 && schema.Types[0] == "null" {
		schema.Type, schema.Types = schema.Types[1], nil
	}
	schema.Minimum = nil
	simplify(schema.Items)
	for _, property := range schema.Properties {
		simplify(property)
	}
}

// explain words the refusal of arguments that a tool does not have.
func explain(tool string, strays []shape.Stray) string {
	lines := []string{"Nothing was done."}
	for _, stray := range strays {
		name := stray.Within + stray.Name
		switch meant := stray.Meant(); {
		case stray.Repeated:
			lines = append(lines, fmt.Sprintf("%q is given twice; give it once.", name))
		case meant != "":
			lines = append(lines, fmt.Sprintf("%s has no argument %q; did you mean %q?", tool, name, meant))
		default:
			lines = append(lines, fmt.Sprintf("%s has no argument %q; it takes only %s there.", tool, name, strings.Join(stray.Allowed(), ", ")))
		}
	}
	return strings.Join(lines, "\n")
}
