// Package mcpapi offers the gate's operations as MCP tools, for the server and for `turngate mcp`.
// Their answers are lean. A call with an argument that its tool does not have is refused, and does nothing.
package mcpapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/kit/shape"
)

// ToolPrefix comes before an operation's name in that of its tool.
const ToolPrefix = "doc_"

const instructions = `These documents are shared with other agents, who may write at any time. A path is like notes/plan.md.
Prefer doc_append, doc_edit and doc_patch to doc_put: they keep others' changes.
If a write is refused, do what the refusal says. Never send the same write again.
A partial_version means that you have not seen all of it. It will do for doc_patch, doc_delete and doc_revert, but never for doc_put.
If a write gets no answer, it is safe to repeat only with the same idempotency_key, which must be unique to it.`

// NewServer returns a server whose tools go to caller.
func NewServer(caller api.Caller) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "turngate", Version: "1.0.0"}, &mcp.ServerOptions{Instructions: instructions})
	for _, spec := range api.Tools {
		t := tool{caller: caller, operation: spec.Name, arguments: shape.Of(spec.Request)}
		server.AddTool(&mcp.Tool{
			Name: ToolPrefix + spec.Name, Description: spec.Description, InputSchema: inputSchema(spec.Request),
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: spec.ReadOnly, OpenWorldHint: new(false)},
		}, t.handle)
	}
	return server
}

type tool struct {
	caller    api.Caller
	operation string
	arguments shape.Shape
}

func (t tool) handle(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	content, err := t.call(ctx, request)
	if err != nil {
		content = []mcp.Content{&mcp.TextContent{Text: api.ProblemOf(err).Text()}}
	}
	return &mcp.CallToolResult{IsError: err != nil, Content: content}, nil
}

// call passes the arguments on as they came, so that large numbers keep their digits.
func (t tool) call(ctx context.Context, request *mcp.CallToolRequest) ([]mcp.Content, error) {
	body := jsontext.OrEmptyObject(request.Params.Arguments)
	if strays := t.arguments.Strays(body); len(strays) > 0 {
		return nil, errors.New(explain(ToolPrefix+t.operation, strays))
	}
	body = jsontext.WithMember(body, api.LeanField, true)
	answer, err := t.caller(ctx, api.Call{Group: api.GateGroup, Operation: t.operation, Body: body, Agent: agentOf(request)})
	content := []mcp.Content{&mcp.TextContent{Text: string(answer)}}
	if err != nil || t.operation != api.Get.Name {
		return content, err
	}
	images, err := t.imageOf(ctx, answer)
	return append(content, images...), err
}

// imageOf fetches the image that a lean read has described, if it was one.
func (t tool) imageOf(ctx context.Context, answer []byte) ([]mcp.Content, error) {
	doc, err := api.Decode[api.LeanDocument](answer)
	if err != nil || !doc.IsImage {
		return nil, err
	}
	whole, err := api.Get.Do(ctx, t.caller, api.GetRequest{Target: api.Target{Path: doc.Path}, Version: doc.Version})
	if err != nil {
		return nil, err
	}
	data, err := whole.Bytes()
	return []mcp.Content{&mcp.ImageContent{MIMEType: doc.Type, Data: data}}, err
}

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
