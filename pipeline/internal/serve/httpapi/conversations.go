package httpapi

import (
	"fmt"
	"net/http"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/names"
)

// keepAliveEvery stops proxies from closing a quiet event stream.
const keepAliveEvery = 15 * time.Second

const oneConversation = "/v1/conversations/{id}"

func (a app) conversationRoutes() []endpoint {
	const one = oneConversation
	typing := a.route("POST "+one+"/typing", api.Typing.Spec)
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
		a.routeWithBody("PATCH "+one+"/messages/{message}", api.EditMessage.Spec),
		a.route("DELETE "+one+"/messages/{message}", api.DeleteMessage.Spec),
		a.routeWithBody("POST "+one+"/pause", api.Pause.Spec, forQuery),
		a.routeWithBody("POST "+one+"/say", api.Say.Spec),
		typing,
		a.route("POST "+one+"/resume", api.Resume.Spec),
		a.route("POST "+one+"/stop", api.Stop.Spec),
		a.route("POST "+one+"/reset", api.Reset.Spec),
		a.routeWithBody("POST /v1/drafts/{draft}/claim", api.Claim.Spec),

		a.route("GET /v1/status", api.Status.Spec),
		a.route("GET /v1/conversations", api.Conversations.Spec, searchQuery, stateQuery, beforeQuery, limitQuery),
		a.route("GET /v1/failures", api.Failures.Spec, beforeQuery, limitQuery),
		a.route("GET "+one, api.Timeline.Spec, beforeQuery, limitQuery, turnsQuery),
		a.route("POST "+one+"/failures/{seq}/retry", api.Retry.Spec),
		a.routeWithBody("POST /v1/failures/retry", api.RetryAll.Spec, sinceQuery),
		a.route("POST "+one+"/deliver", api.Deliver.Spec),
		a.route("DELETE "+one, api.Erase.Spec),
	}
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
