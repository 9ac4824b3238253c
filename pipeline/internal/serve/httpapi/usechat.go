package httpapi

import (
	"errors"
	"net/http"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/follow"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/serve/usechat"
)

// useChat stores the newest message, and streams its turn in the AI SDK's protocol.
func (a app) useChat(bot *Bot, w http.ResponseWriter, r *http.Request) error {
	request, err := readHistory(w, r, limits.ChatRequest, api.Decode[usechat.Request])
	if err != nil {
		return err
	}
	m, err := request.Said()
	if err != nil {
		return api.BadRequest("%v", err)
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
	verdict, decided := follower.Await(ctx, ack, func(step follow.Step) {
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

// listingTries is how often a page's retry looks for its failure, which a worker lists a moment after the outcome.
const listingTries = 10

var errTooOld = api.NewProblem(http.StatusNotFound, "the message was answered, and is too old to ask about again; send a new one")

// regenerate serves a page's retry button, and returns the message whose result the page is to get. It runs a failed turn
// again unless that was claimed, and stores a message that never arrived. Any other turn keeps its result.
//
// A person presses that button, so the rule is the same if their server passes the request on with the operator's token.
// The log says whether the message has arrived, since NATS forgets its id after the dedupe window.
func (a app) regenerate(bot *Bot, r *http.Request, m journal.Message) (chat.Ack, error) {
	turn, err := standingOf(bot, r, m.ID)
	switch {
	case err != nil:
		return chat.Ack{}, err
	case !turn.Known:
		return a.store(bot, r, m)
	case turn.Seq == 0:
		return chat.Ack{}, errTooOld
	case turn.Failure > 0 && !turn.Claimed:
		turn, err = a.retry(bot, r, m.ID, turn)
	}
	return chat.Ack{ID: turn.Newest, Seq: turn.Seq, Duplicate: true}, err
}

// retry runs a failed turn again, and returns where it then stands. During a pause, the failure stands.
func (a app) retry(bot *Bot, r *http.Request, id string, turn follow.Standing) (follow.Standing, error) {
	conversation, failure := r.PathValue("id"), turn.Failure
	if isPage(r) {
		a.pages.Charge(conversation, turn.Size, time.Now())
	}
	for try := range backoff.Storage.Tries(r.Context()) {
		err := bot.Admin.Retry(r.Context(), conversation, failure)
		if errors.Is(err, admin.ErrUnavailable) {
			return turn, err
		}
		// The failure is not listed yet, or else someone else has just retried it.
		unlisted := errors.Is(err, admin.ErrNotFound)
		turn, err = standingOf(bot, r, id)
		if err != nil || !unlisted || turn.Failure != failure || try == listingTries {
			return turn, err
		}
	}
	return turn, r.Context().Err()
}

func standingOf(bot *Bot, r *http.Request, id string) (follow.Standing, error) {
	key, err := keyOf(r.PathValue("id"))
	if err != nil {
		return follow.Standing{}, err
	}
	return follow.StandingOf(r.Context(), bot.Log, key, id)
}
