package httpapi

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/shape"
	"github.com/turngate/turngate/internal/names"
)

// keepAliveEvery stops proxies from closing a quiet event stream.
const keepAliveEvery = 15 * time.Second

const oneConversation = "/v1/conversations/{id}"

func (a app) conversationRoutes() []endpoint {
	const one = oneConversation
	typing := route(a, "POST "+one+"/typing", api.Typing, conversation)
	typing.forPages = true
	return []endpoint{
		{
			pattern: "GET " + one + "/events", id: "watch", summary: "Watch a conversation's live events.",
			answers: content{eventsType: nil}, serve: a.withBot(streamEvents),
		},
		{
			pattern: "GET " + one + "/files/{file}", id: "get_file", summary: "Download an attachment. One that was sent by URL redirects there.",
			answers: content{"*/*": nil}, statuses: []int{http.StatusOK, http.StatusFound}, serve: a.withBot(getFile),
		},
		route(a, "PATCH "+one+"/messages/{message}", api.EditMessage, func(r *http.Request, q *query) api.EditMessageRequest {
			return api.EditMessageRequest{MessageRequest: message(r, q), Text: field[editBody](q).Text}
		}).reading(jsonOf[editBody]()),
		route(a, "DELETE "+one+"/messages/{message}", api.DeleteMessage, message),
		route(a, "POST "+one+"/pause", api.Pause, func(r *http.Request, q *query) api.PauseRequest {
			return api.PauseRequest{Conversation: conversation(r, q), For: cmp.Or(q.Get("for"), field[pauseBody](q).For)}
		}).taking("for").reading(jsonOf[pauseBody]()),
		route(a, "POST "+one+"/say", api.Say, func(r *http.Request, q *query) api.SayRequest {
			return api.SayRequest{Conversation: conversation(r, q), Saying: field[api.Saying](q)}
		}).reading(jsonOf[api.Saying]()),
		typing,
		route(a, "POST "+one+"/resume", api.Resume, conversation),
		route(a, "POST "+one+"/stop", api.Stop, conversation),
		route(a, "POST "+one+"/reset", api.Reset, conversation),
		route(a, "POST /v1/drafts/{draft}/claim", api.Claim, claim).reading(jsonOf[claimBody]()),

		route(a, "GET /v1/status", api.Status, func(*http.Request, *query) struct{} { return struct{}{} }),
		route(a, "GET /v1/conversations", api.Conversations, func(r *http.Request, q *query) api.SearchRequest {
			return api.SearchRequest{Filter: admin.Filter{Search: q.Get("search"), State: q.Get("state")}, Page: page(r, q)}
		}).taking("search", "state", "before", "limit"),
		route(a, "GET /v1/failures", api.Failures, page).taking("before", "limit"),
		route(a, "GET "+one, api.Timeline, func(r *http.Request, q *query) api.TimelineRequest {
			return api.TimelineRequest{Conversation: conversation(r, q), Page: page(r, q), Turns: int(q.number("turns"))}
		}).taking("before", "limit", "turns"),
		route(a, "POST "+one+"/failures/{seq}/retry", api.Retry, func(r *http.Request, q *query) api.RetryRequest {
			q.Set("seq", r.PathValue("seq"))
			return api.RetryRequest{Conversation: conversation(r, q), Seq: q.number("seq")}
		}),
		route(a, "POST /v1/failures/retry", api.RetryAll, func(_ *http.Request, q *query) api.RetryAllRequest {
			return api.RetryAllRequest{Since: cmp.Or(q.Get("since"), field[api.RetryAllRequest](q).Since)}
		}).taking("since").reading(jsonOf[api.RetryAllRequest]()),
		route(a, "POST "+one+"/deliver", api.Deliver, conversation),
		route(a, "DELETE "+one, api.Erase, conversation),
	}
}

type (
	editBody struct {
		Text string `json:"text"`
	}
	claimBody struct {
		Note string `json:"note,omitempty"`
	}
	pauseBody struct {
		For string `json:"for,omitempty"`
	}
)

func conversation(r *http.Request, _ *query) api.Conversation {
	return api.Conversation{Name: r.PathValue("id")}
}

func message(r *http.Request, q *query) api.MessageRequest {
	return api.MessageRequest{Conversation: conversation(r, q), ID: journal.ID(r.PathValue("message"))}
}

// claim reads a body only if it mentions a note, since agents have always been free to send any other.
func claim(r *http.Request, q *query) api.ClaimRequest {
	request := api.ClaimRequest{Draft: r.PathValue("draft")}
	if bytes.Contains(q.body, []byte(`"note"`)) {
		request.Note = field[claimBody](q).Note
	}
	return request
}

func page(_ *http.Request, q *query) admin.Page {
	return admin.Page{Before: q.number("before"), Limit: int(q.number("limit"))}
}

// field reads the request's body, which may be empty.
func field[Body any](q *query) Body {
	body, err := api.Decode[Body](q.body)
	q.fields = shape.Of(reflect.TypeFor[Body]())
	q.err = cmp.Or(q.err, err)
	return body
}

func keyOf(conversation string) (names.Key, error) {
	key, err := names.KeyOf(conversation)
	if err != nil {
		return "", api.NewProblem(http.StatusBadRequest, err.Error())
	}
	return key, nil
}

// streamEvents sends a conversation's live events as server-sent events.
func streamEvents(bot *Bot, w http.ResponseWriter, r *http.Request) error {
	key, err := keyOf(r.PathValue("id"))
	if err != nil {
		return err
	}
	events, err := bot.Feed.Watch(r.Context(), key)
	if err != nil {
		return fmt.Errorf("cannot watch (%w); try again", err)
	}
	out := &eventStream{w: w}
	for out.write(""); !out.broken; {
		select {
		case event := <-events:
			out.write(dataOf(event))
		case <-time.After(keepAliveEvery):
			out.write(keepAlive)
		case <-r.Context().Done():
			return nil
		case <-bot.Stopping.Done():
			return nil
		}
	}
	return nil
}
