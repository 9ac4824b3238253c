package httpapi

import (
	"net/http"
	"reflect"
	"slices"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/pipeline/internal/serve/completions"
	"github.com/turngate/turngate/pipeline/internal/serve/usechat"
)

// endpoint is a route and its description, so that the OpenAPI document cannot leave one out.
type endpoint struct {
	pattern, id, summary string
	// parameters are those of the query and the headers.
	parameters []parameter
	// bodies and answers are by media type. A nil type is bytes of any shape.
	bodies, answers content
	statuses        []int // of success; 200 if there are none
	open            bool  // it needs no token
	forPages        bool  // it also takes the conversation's own token
	forStaff        bool  // it also takes the staff's token
	asOpenAI        bool  // its problems have OpenAI's error too
	writes          bool  // it changes documents or their reservations
	serve           handler
	// spec is set if the body is an operation's request.
	spec api.Spec
}

type content map[string]reflect.Type

const (
	jsonType    = "application/json"
	problemType = "application/problem+json"
	textType    = "text/plain"
	eventsType  = "text/event-stream"
)

func jsonOf[T any]() content { return content{jsonType: reflect.TypeFor[T]()} }

// allParameters has those of the path too.
func (e endpoint) allParameters() []parameter {
	return slices.Concat(wildcardsIn(e.pattern), e.parameters)
}

// replyRoutes are for callers that take the reply from the response, and for browsers.
func (a app) replyRoutes() []endpoint {
	return []endpoint{
		{
			pattern: "POST " + oneConversation + "/messages", id: "send_message", summary: "Store a message, and with wait answer with what became of it.",
			parameters: []parameter{waitQuery}, bodies: jsonOf[journal.MessageJSON](), answers: jsonOf[sendAnswer](),
			statuses: []int{http.StatusOK, http.StatusAccepted}, forPages: true, serve: a.withBot(a.sendMessage),
		},
		{
			pattern: "GET " + oneConversation + "/messages", id: "follow_messages", summary: "Follow what the person may see: messages, replies and previews.",
			parameters: []parameter{tokenQuery, cursorQuery, cursorHeader}, answers: content{eventsType: nil}, forPages: true, forStaff: true, serve: a.withBot(streamMessages),
		},
		{
			pattern: "POST " + oneConversation + "/chat", id: "use_chat", summary: "Answer the AI SDK's useChat.",
			bodies: jsonOf[usechat.Request](), answers: content{eventsType: nil}, forPages: true, serve: a.withBot(a.useChat),
		},
		{
			pattern: "POST " + oneConversation + "/tokens", id: "mint_token", summary: "Make an expiring token for this conversation alone.",
			bodies: jsonOf[tokenBody](), answers: jsonOf[tokenAnswer](), serve: a.mintToken,
		},
		{
			pattern: "POST /v1/chat/completions", id: "chat_completion", summary: "Answer an OpenAI client. Its other fields go to the model as they are.",
			parameters: []parameter{conversationHeader, idempotencyHeader}, bodies: jsonOf[completions.Envelope](), asOpenAI: true, serve: a.withBot(complete),
			answers: content{jsonType: reflect.TypeFor[completions.Completion](), eventsType: nil},
		},
		{
			pattern: "GET /v1/models", id: "list_models", summary: "List the model that answers an OpenAI client.",
			answers: jsonOf[completions.Models](), asOpenAI: true, serve: a.withBot(listModels),
		},
	}
}

func (a app) endpoints() []endpoint {
	plain := content{textType: nil}
	return slices.Concat(a.conversationRoutes(), a.replyRoutes(), a.documentRoutes(), a.gateRoutes(), a.operationRoutes(), a.channelRoutes(), []endpoint{
		{pattern: "GET /{$}", id: "console", summary: "The console.", answers: content{"text/html": nil}, forStaff: true, serve: serveConsole},
		{pattern: "GET /v1/access", id: "access", summary: "Say whose token this is.", answers: jsonOf[accessAnswer](), forStaff: true, serve: a.showAccess},
		{pattern: "GET /healthz", id: "health", summary: "Say that the process runs.", answers: plain, open: true, serve: healthy},
		{pattern: "GET /readyz", id: "readiness", summary: "Say whether a message can be stored and answered.", answers: plain, open: true, serve: a.ready},
		{pattern: "GET /metrics", id: "metrics", summary: "Metrics for Prometheus.", answers: plain, serve: wrap(a.Metrics)},
		{pattern: "GET /openapi.json", id: "openapi", summary: "This document.", answers: content{jsonType: nil}, serve: a.serveOpenAPI},
		{
			pattern: "POST /mcp", id: "mcp", summary: "The gate's operations as MCP tools.", bodies: content{jsonType: nil}, answers: content{jsonType: nil},
			parameters: []parameter{agentHeader}, statuses: []int{http.StatusOK, http.StatusAccepted}, serve: a.serveMCP(),
		},
	})
}
