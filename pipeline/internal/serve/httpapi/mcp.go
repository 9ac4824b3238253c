package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/api/mcpapi"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
)

const protocolHeader = "Mcp-Protocol-Version"

var errTooLargeForMCP = api.NewProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf(
	"the request is over %d bytes; use an edit or an append, or write the document with `turngate doc put` or PUT /v1/docs/{path}", limits.CallRequest))

// serveMCP serves the tools over HTTP. It stores nothing about a session, so any worker can take any request.
// The MCP library cannot cancel a call without sessions, so that is done here.
func (a app) serveMCP() handler {
	library := mcpLibrary(cancellable(a.callBot))
	return func(w http.ResponseWriter, r *http.Request) error {
		messages, err := peek(r)
		if errors.Is(err, errTooLargeForMCP) {
			return err
		}
		if err != nil {
			return api.BadRequest("%v", err)
		}
		// The request's own context also ends after a good answer, which must not give a reservation up.
		abandoned, abandon := context.WithCancel(context.WithoutCancel(r.Context()))
		defer context.AfterFunc(r.Context(), abandon)()

		bot, unready := a.Bot()
		notifies := unready == nil && r.Header.Get(protocolHeader) < hangUpProtocol
		sender := mcpClient{bot: bot, session: r.Header.Get(mcpapi.SessionHeader), agent: agentHeader.text(r)}
		for _, m := range messages {
			switch {
			case m.Method == "initialize":
				w.Header().Set(mcpapi.SessionHeader, mcpapi.NewSession(m.Params.ClientInfo.Name))
			case notifies && m.Method == "notifications/cancelled":
				sender.cancel(m.Params.RequestID)
			case notifies && m.Method == "tools/call" && waits(m.Params.Name):
				answered := sender.onCancel(m.ID, abandon)
				defer answered()
			}
		}
		library.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), abandonedKey{}, abandoned)))
		return nil
	}
}

// mcpLibrary builds the tools at the first request, since most processes never get one.
func mcpLibrary(caller api.Caller) http.Handler {
	server := sync.OnceValue(func() *mcp.Server { return mcpapi.NewServer(caller) })
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server() }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: limits.CallRequest, PropagateRequestCancellation: true,
		DisableLocalhostProtection: true, // The API's guard does that, and lets a proxy with the token through.
	})
}

// mcpMessage is the little that the handler reads of a JSON-RPC message.
type mcpMessage struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Name       string          `json:"name"`
		RequestID  json.RawMessage `json:"requestId"`
		ClientInfo struct {
			Name string `json:"name"`
		} `json:"clientInfo"`
	} `json:"params"`
}

// peek returns a request's messages, and leaves its body to be read again. Its
// only errors are for a body that has too much: the library reports all else that is wrong.
func peek(r *http.Request) ([]mcpMessage, error) {
	body, _ := io.ReadAll(io.LimitReader(r.Body, limits.CallRequest+1))
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(body), r.Body), r.Body}

	if len(body) > limits.CallRequest {
		return nil, errTooLargeForMCP
	}
	if jsontext.HasMoreThan(body, limits.MCPValues) {
		return nil, fmt.Errorf("the request has more than %d JSON values; send fewer at once, or a document as one string", limits.MCPValues)
	}
	batch := []json.RawMessage{body}
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		var err error
		if batch, err = jsontext.List[json.RawMessage](body, limits.MCPBatch); errors.Is(err, jsontext.ErrTooMany) {
			return nil, fmt.Errorf("the batch has more than %d messages; send fewer at once", limits.MCPBatch)
		}
	}
	messages := make([]mcpMessage, len(batch))
	for i, raw := range batch {
		_ = json.Unmarshal(raw, &messages[i])
	}
	return messages, nil
}
