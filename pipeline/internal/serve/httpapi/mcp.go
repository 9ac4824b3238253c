package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"

	"github.com/turngate/turngate/api/mcpapi"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

const (
	protocolHeader = "Mcp-Protocol-Version"
)

// peers is how a worker reaches the others of its namespace.
type peers struct {
	Conn      *nats.Conn
	Namespace names.Namespace
}

// mcpHandler stands before the MCP library, which keeps no sessions here and so cannot cancel a call.
type mcpHandler struct {
	next      map[mcpapi.Answers]http.Handler
	findPeers func() (peers, error)
}

// newMCPHandler serves MCP over HTTP. It stores nothing about a session, so any worker can take any request.
func newMCPHandler(caller api.Caller, findPeers func() (peers, error)) http.Handler {
	return mcpHandler{findPeers: findPeers, next: map[mcpapi.Answers]http.Handler{mcpapi.Whole: libraryHandler(caller, mcpapi.Whole), mcpapi.Lean: libraryHandler(caller, mcpapi.Lean)}}
}

func libraryHandler(caller api.Caller, answers mcpapi.Answers) http.Handler {
	server := sync.OnceValues(func() (*mcp.Server, error) { return mcpapi.NewServer(cancellable(caller), answers) })
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server {
		s, _ := server() // The schemas are fixed, and tested.
		return s
	}, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: limits.DocumentRequest, PropagateRequestCancellation: true,
		DisableLocalhostProtection: true, // The API's guard does that, and lets a proxy with the token through.
	})
}

// answersFor reads the parameter "lean", which needs no value.
func answersFor(r *http.Request) (mcpapi.Answers, error) {
	query := r.URL.Query()
	isLean, err := strconv.ParseBool(cmp.Or(query.Get(api.LeanField), strconv.FormatBool(query.Has(api.LeanField))))
	switch {
	case err != nil:
		return mcpapi.Whole, errors.New("lean is neither true nor false; connect to /mcp?lean")
	case isLean:
		return mcpapi.Lean, nil
	}
	return mcpapi.Whole, nil
}

func (h mcpHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answers, queryErr := answersFor(r)
	messages, bodyErr := peek(r)
	if err := cmp.Or(queryErr, bodyErr); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	// The request's own context also ends after a good answer, which must not give a reservation up.
	abandoned, abandon := context.WithCancel(context.WithoutCancel(r.Context()))
	defer context.AfterFunc(r.Context(), abandon)()

	peers, unready := h.findPeers()
	notifies := unready == nil && r.Header.Get(protocolHeader) < hangUpProtocol
	sender := mcpClient{peers: peers, session: r.Header.Get(mcpapi.SessionHeader), agent: r.Header.Get(agentHeader)}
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
	h.next[answers].ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), abandonedKey{}, abandoned)))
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
	body, _ := io.ReadAll(io.LimitReader(r.Body, limits.DocumentRequest))
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(body), r.Body), r.Body}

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
