package httpapi

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/journal/follow"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/serve/browser"
)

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
		return 0, api.NewProblem(http.StatusBadRequest, fmt.Sprintf("the last event's id is %.40q; give the number that came with it", cursor))
	}
	return after, nil
}
