package mcpapi

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/turngate/turngate/internal/kit/shape"
)

func inputSchema(request reflect.Type, answers Answers) (*jsonschema.Schema, error) {
	schema, err := jsonschema.ForType(request, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {AnyOf: []*jsonschema.Schema{{Type: "object"}, {Type: "array", Items: &jsonschema.Schema{Type: "object"}}}},
	}})
	if err == nil {
		simplify(schema, answers)
	}
	return schema, err
}

// simplify drops nullable types, which some model APIs refuse, and what only costs tokens.
func simplify(schema *jsonschema.Schema, answers Answers) {
	if schema == nil {
		return
	}
	if len(schema.Types) == 2 && schema.Types[0] == "null" {
		schema.Type, schema.Types = schema.Types[1], nil
	}
	schema.Minimum = nil
	if answers == Whole { // Only a lean put is guarded, so only that needs this argument.
		delete(schema.Properties, "whole")
		schema.PropertyOrder = slices.DeleteFunc(schema.PropertyOrder, func(name string) bool { return name == "whole" })
	}
	simplify(schema.Items, answers)
	for _, property := range schema.Properties {
		simplify(property, answers)
	}
}

// shapeOf returns the names that a schema allows, so that what is checked cannot differ from what is offered.
func shapeOf(schema *jsonschema.Schema) (allowed shape.Shape) {
	if schema.Items != nil {
		allowed.Items = new(shapeOf(schema.Items))
	}
	if schema.Properties != nil {
		allowed.Fields = map[string]shape.Shape{}
	}
	for name, property := range schema.Properties {
		allowed.Fields[name] = shapeOf(property)
	}
	return allowed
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
