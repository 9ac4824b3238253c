package httpapi

import (
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/jsontext"
)

// The parts of OpenAPI 3.1 that are used.
type (
	document struct {
		Version    string                          `json:"openapi"`
		Info       map[string]string               `json:"info"`
		Servers    []map[string]string             `json:"servers,omitempty"`
		Paths      map[string]map[string]operation `json:"paths"`
		Components components                      `json:"components"`
	}
	components struct {
		Schemas  map[string]*jsonschema.Schema `json:"schemas"`
		Security map[string]map[string]string  `json:"securitySchemes"`
	}
	operation struct {
		ID         string                `json:"operationId"`
		Summary    string                `json:"summary"`
		Parameters []describedParameter  `json:"parameters,omitempty"`
		Body       *payload              `json:"requestBody,omitempty"`
		Responses  map[string]payload    `json:"responses"`
		Security   []map[string][]string `json:"security"`
	}
	// describedParameter also serves for the header of a response, which has no name and no place.
	describedParameter struct {
		Name        string            `json:"name,omitempty"`
		In          place             `json:"in,omitempty"`
		Required    bool              `json:"required,omitempty"`
		Description string            `json:"description"`
		Schema      jsonschema.Schema `json:"schema"`
	}
	payload struct {
		Description string                        `json:"description,omitempty"`
		Headers     map[string]describedParameter `json:"headers,omitempty"`
		Content     map[string]media              `json:"content,omitempty"`
	}
	media struct {
		Schema *jsonschema.Schema `json:"schema,omitempty"`
	}
)

func (a app) serveOpenAPI(w http.ResponseWriter, _ *http.Request) error {
	doc := describe(a.endpoints())
	if a.Prefix != "" {
		doc.Servers = []map[string]string{{"url": a.Prefix}}
	}
	body, err := jsontext.Marshal(doc)
	if err == nil {
		writeJSON(w, http.StatusOK, jsonType, body)
	}
	return err
}

func describe(endpoints []endpoint) document {
	doc := document{
		Version: "3.1.0", Info: map[string]string{"title": "turngate", "version": "1"}, Paths: map[string]map[string]operation{},
		Components: components{
			Schemas: map[string]*jsonschema.Schema{"Problem": withIgnored(schemaOf(reflect.TypeFor[api.Problem]()))},
			Security: map[string]map[string]string{
				"token":              {"type": "http", "scheme": "bearer", "description": "TURNGATE_TOKEN, if it is set."},
				"staff_token":        {"type": "http", "scheme": "bearer", "description": "TURNGATE_STAFF_TOKEN, if it is set."},
				"conversation_token": {"type": "http", "scheme": "bearer", "description": "A token that was made for the conversation in the path."},
			},
		},
	}
	for _, e := range endpoints {
		method, path, _ := strings.Cut(strings.NewReplacer("...}", "}", "{$}", "").Replace(e.pattern), " ")
		if doc.Paths[path] == nil {
			doc.Paths[path] = map[string]operation{}
		}
		doc.Paths[path][strings.ToLower(method)] = e.operation()
	}
	return doc
}

func (e endpoint) operation() operation {
	o := operation{ID: e.id, Summary: e.summary, Security: []map[string][]string{}, Responses: map[string]payload{"default": {
		Description: "A problem, whose detail says what to do next.",
		Content:     map[string]media{problemType: {&jsonschema.Schema{Ref: "#/components/schemas/Problem"}}},
	}}}
	if !e.open {
		o.Security = []map[string][]string{{"token": {}}, {}}
	}
	if e.forStaff {
		o.Security = append(o.Security, map[string][]string{"staff_token": {}})
	}
	if e.forPages {
		o.Security = append(o.Security, map[string][]string{"conversation_token": {}})
	}
	for _, p := range e.allParameters() {
		o.Parameters = append(o.Parameters, describedParameter{
			Name: p.name, In: p.place, Required: p.place == inPath, Description: p.about, Schema: jsonschema.Schema{Type: string(p.kind)},
		})
	}
	if e.bodies != nil {
		o.Body = &payload{Content: e.bodies.described()}
		omit(o.Body.Content[jsonType].Schema, wildcardsIn(e.pattern))
	}
	if e.spec.Group == api.GateGroup {
		o.Body.Content[jsonType].Schema.Properties[api.LeanField] = &jsonschema.Schema{Type: "boolean", Description: "Give an answer that fits a model's context."}
	}
	if len(e.statuses) == 0 {
		e.statuses = []int{http.StatusOK}
	}
	for _, status := range e.statuses {
		o.Responses[strconv.Itoa(status)] = e.response(status)
	}
	return o
}

func (e endpoint) response(status int) payload {
	response := payload{Description: http.StatusText(status)}
	if !e.open {
		response.Headers = map[string]describedParameter{ignoredHeader: {
			Description: "The parameters and fields of the request that had no effect, percent-encoded and separated by commas.",
			Schema:      jsonschema.Schema{Type: "string"},
		}}
	}
	if status >= http.StatusNoContent {
		return response
	}
	response.Content = e.answers.described()
	if whole := response.Content[jsonType].Schema; whole != nil {
		answer := withIgnored(whole)
		if e.spec.Lean != nil {
			answer = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{answer, withIgnored(schemaOf(e.spec.Lean))}}
		}
		response.Content[jsonType] = media{answer}
	}
	return response
}

func withIgnored(answer *jsonschema.Schema) *jsonschema.Schema {
	if answer.Properties == nil {
		answer.Properties = map[string]*jsonschema.Schema{}
	}
	answer.Properties[api.IgnoredField] = &jsonschema.Schema{
		Type: "array", Items: &jsonschema.Schema{Type: "string"}, Description: "The parameters and fields of the request that had no effect.",
	}
	return answer
}

// omit removes from the schema of a body, if it has one, the fields that parameters give instead.
func omit(body *jsonschema.Schema, parameters []parameter) {
	if body == nil {
		return
	}
	for _, p := range parameters {
		delete(body.Properties, p.field)
		body.Required = slices.DeleteFunc(body.Required, func(name string) bool { return name == p.field })
	}
}

func (c content) described() map[string]media {
	described := map[string]media{}
	for mediaType, t := range c {
		described[mediaType] = media{}
		if t != nil {
			described[mediaType] = media{schemaOf(t)}
		}
	}
	return described
}

func schemaOf(t reflect.Type) *jsonschema.Schema {
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage]():   {Description: "any JSON"},
		reflect.TypeFor[[]byte]():            {Type: "string", ContentEncoding: "base64"},
		reflect.TypeFor[time.Time]():         {Type: "string", Format: "date-time"},
		reflect.TypeFor[journal.Timestamp](): {Type: "string", Format: "date-time"},
		reflect.TypeFor[journal.ID]():        {Types: []string{"string", "integer"}},
	}})
	if err != nil {
		panic(err) // The types are fixed, and tested.
	}
	for field := range t.Fields() {
		if field.Anonymous && field.Type.Kind() == reflect.Pointer { // All its fields may be missing.
			optional := schemaOf(field.Type.Elem()).Properties
			schema.Required = slices.DeleteFunc(schema.Required, func(name string) bool { return optional[name] != nil })
		}
	}
	allowMore(schema)
	return schema
}

// allowMore says that unknown fields are ignored, and that answers may gain some.
func allowMore(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	schema.AdditionalProperties = nil
	allowMore(schema.Items)
	for _, property := range schema.Properties {
		allowMore(property)
	}
}
