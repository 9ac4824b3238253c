package httpapi

import (
	"net/http"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/journal/follow"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/serve/usechat"
)

// useChat stores the newest message, and streams its turn in the AI SDK's protocol.
func (a app) useChat(bot *Bot, w http.ResponseWriter, r *http.Request) error {
	request, _, err := readHistory[usechat.Request](w, r)
	if err != nil {
		return err
	}
	m, err := request.Said()
	if err != nil {
		return api.NewProblem(http.StatusBadRequest, err.Error())
	}
	ctx, cancel := bot.Waiting(r.Context(), limits.ReplyWait)
	defer cancel()
	follower, err := bot.follow(ctx, r.PathValue("id"))
	if err != nil {
		return err
	}
	submit := a.store
	if request.Regenerates() {
		submit = a.regenerate
	}
	ack, err := submit(bot, r, m)
	if err != nil {
		return err
	}
	releaseBody(r)
	w.Header().Set(usechat.Header, usechat.Version)
	out, stream := &eventStream{w: w}, usechat.Stream{Message: ack.ID}
	out.write(dataOf(usechat.Start()))
	verdict, decided := follower.Await(ctx, ack.Seq, func(step follow.Step) {
		if chunks := stream.Apply(step.Event); len(chunks) > 0 {
			out.write(dataOf(chunks...))
		} else if step.Tick {
			out.write(keepAlive)
		}
	})
	if decided {
		out.write(dataOf(stream.End(verdict)...) + streamDone)
	} else {
		out.write(dataOf(stream.Fail("The connection ended before the reply. Try again.")...) + streamDone)
	}
	return nil
}
