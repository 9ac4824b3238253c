package mcpapi

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

// SessionHeader carries the id that [NewSession] has made.
const SessionHeader = "Mcp-Session-Id"

// NewSession returns an id that carries the client's name. The client sends it back, so every worker learns the name.
func NewSession(client string) string {
	return rand.Text() + "." + base64.RawURLEncoding.EncodeToString([]byte(asAgent(client)))
}

func clientOf(session string) string {
	_, encoded, _ := strings.Cut(session, ".")
	name, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return ""
	}
	return string(name)
}

// asAgent makes a client's name one that the gate takes. The client did not choose it for this, so it must not fail a write.
func asAgent(client string) string {
	return text.Line(client, limits.AgentName)
}

// agentOf returns the name for a call that gives none: that in the header, or else the client's own.
func agentOf(request *mcp.CallToolRequest) string {
	var header http.Header
	if request.Extra != nil {
		header = request.Extra.Header
	}
	client := clientOf(header.Get(SessionHeader))
	if info := request.ClientInfo(); info != nil {
		client = cmp.Or(info.Name, client)
	}
	return cmp.Or(header.Get(api.AgentHeader), asAgent(client))
}
