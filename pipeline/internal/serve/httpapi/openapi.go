package httpapi

import (
	"encoding/json"
	"net/http"
	"reflect"
	"regexp"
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
		Parameters []parameter           `json:"parameters,omitempty"`
		Body       *payload              `json:"requestBody,omitempty"`
		Responses  map[string]payload    `json:"responses"`
		Security   []map[string][]string `json:"security"`
	}
	parameter struct {
		Name        string            `json:"name"`
		In          string            `json:"in"`
		Required    bool              `json:"required,omitempty"`
		Description string            `json:"description"`
		Schema      jsonschema.Schema `json:"schema"`
	}
	payload struct {
		Description string            `json:"description,omitempty"`
		Headers     map[string]header `json:"headers,omitempty"`
		Content     map[string]media  `json:"content,omitempty"`
	}
	header struct {
		Description string            `json:"description"`
		Schema      jsonschema.Schema `json:"schema"`
	}
	media struct {
		Schema *jsonschema.Schema `json:"schema,omitempty"`
	}
)

// meanings has the type and the description of each parameter.
var meanings = map[string][2]string{
	"id":      {"string", "The conversation: any UTF-8 text of up to 256 bytes."},
	"message": {"string", "The message's id."},
	"file":    {"string", "The id of an attachment, as a turn gives it."},
	"draft":   {"string", "The draft that the agent was asked for."},
	"seq":     {"integer", "The failure's seq."},
	"path":    {"string", "The document. Its slashes need no encoding."},
	"channel": {"string", "telegram, slack or whatsapp."},
	"before":  {"integer", "The next of the page before."},
	"after":   {"string", "The next of the page before."},
	"limit":   {"integer", "How many rows, from 1 to 500. By default 100."},
	"turns":   {"integer", "How many whole turns, in place of limit. Of a reply's attempts, only the first and the last two are given."},
	"search":  {"string", "Any part of an id. Case and white space do not matter."},
	"state":   {"string", "retrying, failed, paused, pending or idle."},
	"for":     {"string", "How long, such as 30m. By default until it is resumed."},
	"prefix":  {"string", "Only paths that begin so."},
	"deleted": {"boolean", "Also list deleted documents."},
	"glob":    {"string", "Only paths that match, such as *.md or src/**/*.go."},
	"lean":    {"boolean", "Give an answer that fits a model's context."},
	"version": {"integer", "An earlier version."},
	"from":    {"integer", "The older version. By default the one before to."},
	"to":      {"integer", "The newer version. By default the current one."},
	"since":   {"string", "How far back, such as 24h."},
	"ttl":     {"string", "How long to hold it. By default 5m."},
	"wait":    {"string", "How long to wait for it, such as 30s."},
	"holder":  {"string", "The id of the reservation to break. By default whichever holds the document."},
	"merge":   {"boolean", "Merge with what has changed since If-Match, if that is safe."},

	"contains": {"string", "Only paths that have this text, in any case."},
	"uncut":    {"boolean", "Give the whole diff, however long."},

	tokenParameter:  {"string", "The conversation's token, for an EventSource, which cannot send a header."},
	cursorParameter: {"integer", "As Last-Event-ID, for a new EventSource."},
	cursorHeader:    {"integer", "The id of the last event that has arrived."},

	"If-Match":        {"string", "The ETag of the version that the write was computed from."},
	"If-None-Match":   {"string", "* to create; on a read, an ETag that is held already."},
	"Idempotency-Key": {"string", "Makes it safe to send this same write again."},
	"Turngate-Tokens": {"integer", "What the write cost."},
	ignoredHeader:     {"string", "The parameters and fields of the request that had no effect, percent-encoded and separated by commas."},
	agentHeader:       {"string", "The writer's name, for the audit trail."},
	reservationHeader: {"string", "The token of a reservation."},
}

var wildcard = regexp.MustCompile(`\{(\w+)\}`)

func (a app) serveOpenAPI(w http.ResponseWriter, _ *http.Request) error {
	body, err := jsontext.Marshal(describe(a.endpoints()))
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
				"conversation_token": {"type": "http", "scheme": "bearer", "description": "A token that was made for the conversation in the path."},
			},
		},
	}
	for _, e := range endpoints {
		method, path, _ := strings.Cut(strings.NewReplacer("...}", "}", "{$}", "").Replace(e.pattern), " ")
		if doc.Paths[path] == nil {
			doc.Paths[path] = map[string]operation{}
		}
		doc.Paths[path][strings.ToLower(method)] = e.operation(path)
	}
	return doc
}

func (e endpoint) operation(path string) operation {
	o := operation{ID: e.id, Summary: e.summary, Security: []map[string][]string{}, Responses: map[string]payload{"default": {
		Description: "A problem, whose detail says what to do next.",
		Content:     map[string]media{problemType: {&jsonschema.Schema{Ref: "#/components/schemas/Problem"}}},
	}}}
	if !e.open {
		o.Security = []map[string][]string{{"token": {}}, {}}
	}
	if e.forPages {
		o.Security = append(o.Security, map[string][]string{"conversation_token": {}})
	}
	for _, match := range wildcard.FindAllStringSubmatch(path, -1) {
		o.Parameters = append(o.Parameters, parameterIn("path", match[1]))
	}
	for _, name := range e.parameters {
		o.Parameters = append(o.Parameters, parameterIn(map[bool]string{true: "query", false: "header"}[isQuery(name)], name))
	}
	if e.bodies != nil {
		o.Body = &payload{Content: e.bodies.described()}
	}
	if e.spec.Group == api.GateGroup {
		o.Body.Content[jsonType].Schema.Properties[api.LeanField] = &jsonschema.Schema{Type: "boolean", Description: meanings[api.LeanField][1]}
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
		response.Headers = map[string]header{ignoredHeader: {Description: meanings[ignoredHeader][1], Schema: jsonschema.Schema{Type: "string"}}}
	}
	if status >= http.StatusNoContent {
		return response
	}
	response.Content = e.answers.described()
	if whole := response.Content[jsonType].Schema; whole != nil {
		answer := withIgnored(whole)
		if e.spec.Lean != nil && e.spec.Lean != e.spec.Answer {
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

func parameterIn(place, name string) parameter {
	return parameter{Name: name, In: place, Required: place == "path", Description: meanings[name][1], Schema: jsonschema.Schema{Type: meanings[name][0]}}
}

func (c content) described() map[string]media {
	described := map[string]media{}
	for mediaType, t := range c {
		if described[mediaType] = (media{}); t != nil {
			described[mediaType] = media{schemaOf(t)}
		}
	}
	return described
}

func schemaOf(t reflect.Type) *jsonschema.Schema {
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {Description: "any JSON"},
		reflect.TypeFor[[]byte]():          {Type: "string", ContentEncoding: "base64"},
		reflect.TypeFor[time.Time]():       {Type: "string", Format: "date-time"},
		reflect.TypeFor[journal.ID]():      {Types: []string{"string", "integer"}},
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
