package httpapi

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/journal/follow"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/pipeline/internal/serve/browser"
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
			answers: content{eventsType: nil}, forStaff: true, serve: a.withBot(streamEvents),
		},
		{
			pattern: "GET " + one + "/files/{file}", id: "get_file", summary: "Download an attachment. One that was sent by URL redirects there.",
			parameters: []parameter{redirectQuery, tokenQuery}, answers: content{"*/*": nil},
			statuses: []int{http.StatusOK, http.StatusNoContent, http.StatusFound}, forPages: true, forStaff: true, serve: a.withBot(getFile),
		},
		a.routeWithBody("PATCH "+one+"/messages/{message}", api.EditMessage.Spec),
		a.route("DELETE "+one+"/messages/{message}", api.DeleteMessage.Spec),
		a.routeWithBody("POST "+one+"/pause", api.Pause.Spec, forQuery),
		a.routeWithBody("POST "+one+"/say", api.Say.Spec),
		typing,
		a.routeWithBody("POST "+one+"/resume", api.Resume.Spec, answerQuery),
		a.route("POST "+one+"/stop", api.Stop.Spec),
		a.route("POST "+one+"/reset", api.Reset.Spec),
		a.routeWithBody("POST "+one+"/bounce", api.Bounce.Spec),
		a.routeWithBody("POST /v1/drafts/{draft}/claim", api.Claim.Spec),

		a.route("GET /v1/status", api.Status.Spec),
		a.route("GET /v1/usage", api.Usage.Spec, sinceQuery, daysQuery),
		a.route("GET /v1/conversations", api.Conversations.Spec, searchQuery, stateQuery, beforeQuery, limitQuery),
		a.route("GET /v1/failures", api.Failures.Spec, beforeQuery, limitQuery),
		a.route("GET "+one, api.Timeline.Spec, beforeQuery, limitQuery, turnsQuery),
		a.route("POST "+one+"/failures/{seq}/retry", api.Retry.Spec),
		a.routeWithBody("POST /v1/failures/retry", api.RetryAll.Spec, sinceQuery),
		a.routeWithBody("POST "+one+"/dismiss", api.Dismiss.Spec),
		a.route("POST "+one+"/deliver", api.Deliver.Spec),
		a.route("DELETE "+one, api.Erase.Spec),
	}
}

func keyOf(conversation string) (names.Key, error) {
	key, err := names.KeyOf(conversation)
	if err != nil {
		return "", api.BadRequest("%v", err)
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

// streamMessages sends what the person may see of a conversation, as server-sent events.
// The id of a stored event is its sequence, so a page that reconnects goes on from there.
func streamMessages(bot *Bot, w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := bot.Waiting(r.Context(), limits.TokenTTL)
	defer cancel()
	follower, err := bot.follow(ctx, r.PathValue("id"))
	if err != nil {
		return err
	}
	after, err := resumeAfter(ctx, follower, cmp.Or(cursorHeader.text(r), cursorQuery.text(r)))
	if err != nil {
		return err
	}
	out := &eventStream{w: w}
	out.write(fmt.Sprintf("retry: 1000\nid: %d\n\n", after))
	var view browser.View
	for step := range follower.All(ctx, after) {
		for _, event := range view.Apply(step) {
			if event.Cursor != nil {
				out.write(fmt.Sprintf("id: %d\n%s", *event.Cursor, dataOf(event)))
			} else {
				out.write(dataOf(event))
			}
		}
		if step.Tick {
			out.write(keepAlive)
		}
		if out.broken {
			break
		}
	}
	return nil
}

// resumeAfter returns the sequence that a stream starts after. A new page gets the latest entries.
func resumeAfter(ctx context.Context, follower *follow.Follower, cursor string) (uint64, error) {
	if cursor == "" {
		return follower.Latest(ctx)
	}
	after, err := strconv.ParseUint(cursor, 10, 63)
	if err != nil {
		return 0, api.BadRequest("the last event's id is %.40q; give the number that came with it", cursor)
	}
	return after, nil
}
