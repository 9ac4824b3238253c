// Package mcpapi offers the gate's operations as MCP tools.
package mcpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/turngate/turngate/internal/serve/ops"
	"github.com/turngate/turngate/internal/serve/problem"
)

const (
	toolPrefix  = "doc_"
	agentHeader = "Turngate-Agent"
)

const instructions = `These documents are shared with other agents, who may write at any time.
Prefer doc_append, doc_edit and doc_patch to doc_put: they keep others' changes.
If a write is refused, do what the refusal says. Never send the same write again.`

// NewServer returns a server whose tools go to caller.
func NewServer(caller ops.Caller) (*mcp.Server, error) {
	server := mcp.NewServer(&mcp.Implementation{Name: "turngate", Version: "1.0.0"}, &mcp.ServerOptions{Instructions: instructions})
	for _, spec := range ops.Tools {
		schema, err := inputSchema(spec.Request)
		if err != nil {
			return nil, fmt.Errorf("the schema of %s: %w", spec.Name, err)
		}
		server.AddTool(&mcp.Tool{
			Name: toolPrefix + spec.Name, Description: spec.Description, InputSchema: schema,
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: spec.ReadOnly, OpenWorldHint: new(false)},
		}, tool(caller, spec.Name))
	}
	return server, nil
}

// inputSchema has no nullable types, which some model APIs refuse.
func inputSchema(request reflect.Type) (*jsonschema.Schema, error) {
	schema, err := jsonschema.ForType(request, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {AnyOf: []*jsonschema.Schema{{Type: "object"}, {Type: "array", Items: &jsonschema.Schema{Type: "object"}}}},
	}})
	if err == nil {
		dropNulls(schema)
	}
	return schema, err
}

func dropNulls(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if len(schema.Types) == 2 && schema.Types[0] == "null" {
		schema.Type, schema.Types = schema.Types[1], nil
	}
	dropNulls(schema.Items)
	for _, property := range schema.Properties {
		dropNulls(property)
	}
}

// tool passes the arguments on as they came, so that large numbers keep their digits.
func tool(caller ops.Caller, operation string) mcp.ToolHandler {
	return func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		answer, err := caller(ctx, ops.Call{Group: ops.GateGroup, Operation: operation, Body: request.Params.Arguments, Agent: agentOf(request)})
		text := string(answer)
		if err != nil {
			text = problem.From(err).Text()
		}
		return &mcp.CallToolResult{IsError: err != nil, Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
	}
}

func agentOf(request *mcp.CallToolRequest) (agent string) {
	if request.Extra != nil {
		agent = request.Extra.Header.Get(agentHeader)
	}
	if client := request.ClientInfo(); client != nil {
		agent = cmp.Or(agent, client.Name)
	}
	return agent
}
