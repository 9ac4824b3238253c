package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/follow"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/kit/shape"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/serve/browser"
	"github.com/turngate/turngate/pipeline/internal/serve/ops"
)

// sendAnswer has more than the acknowledgement only if the request has waited for the turn.
type sendAnswer struct {
	chat.Ack
	Result journal.Result `json:"result,omitempty"`
	Reply  *chat.Reply    `json:"reply,omitempty"`
	Error  string         `json:"error,omitempty"`
}

var messageFields = shape.Of(reflect.TypeFor[journal.MessageJSON]())

func (a app) sendMessage(bot *Bot, w http.ResponseWriter, r *http.Request) error {
	body, err := readMessage(w, r)
	if err != nil {
		return err
	}
	noteIgnored(w, messageFields.Ignored(body))
	m, err := journal.ParseMessage(body)
	if err != nil {
		return api.BadRequest("%v", err)
	}
	wait, err := ops.Duration("wait", waitQuery.text(r), 0)
	switch {
	case err != nil:
		return err
	case wait > 0 && isPage(r):
		return api.NewProblem(http.StatusForbidden, "a conversation's token cannot wait; follow the messages with a GET of this path")
	case wait > 0 && m.NeedsAnswer():
		return a.sendAndWait(bot, w, r, m, min(wait, limits.ReplyWait))
	}
	ack, err := a.store(bot, r, m)
	if err != nil {
		return err
	}
	return answerWith(w, http.StatusAccepted, ack)
}

func (a app) sendAndWait(bot *Bot, w http.ResponseWriter, r *http.Request, m journal.Message, wait time.Duration) error {
	ctx, cancel := bot.Waiting(r.Context(), wait)
	defer cancel()
	follower, err := bot.follow(ctx, r.PathValue("id"))
	if err != nil {
		return err
	}
	ack, err := a.store(bot, r, m)
	if err != nil {
		return err
	}
	releaseBody(r)
	verdict, decided := follower.Await(ctx, ack, func(follow.Step) {})
	if !decided {
		return answerWith(w, http.StatusAccepted, ack)
	}
	return answerWith(w, http.StatusOK, sendAnswer{Ack: ack, Result: verdict.Result, Reply: verdict.Reply, Error: verdict.Error})
}

// store adds a message to the conversation in the path, with the rights of whoever sent it.
func (a app) store(bot *Bot, r *http.Request, m journal.Message) (chat.Ack, error) {
	conversation := r.PathValue("id")
	if !isPage(r) {
		return bot.Intake.Message(r.Context(), conversation, m)
	}
	m, err := browser.Admit(m)
	if err != nil {
		return chat.Ack{}, err
	}
	if err := a.pages.ChargeMessage(conversation, m, time.Now()); err != nil {
		return chat.Ack{}, err
	}
	return bot.Intake.MessageUnder(r.Context(), conversation, m, browser.Once(m.ID))
}

func (b *Bot) follow(ctx context.Context, conversation string) (*follow.Follower, error) {
	key, err := keyOf(conversation)
	if err != nil {
		return nil, err
	}
	return follow.Start(ctx, b.Log, b.Feed, key)
}

// readHistory reads the request of a client that sends its whole history each time.
func readHistory[Request any](w http.ResponseWriter, r *http.Request, limit int64, decode func([]byte) (Request, error)) (request Request, err error) {
	body, err := readBody(w, r, limit)
	if err != nil {
		return request, err
	}
	if jsontext.HasMoreThan(body, limits.ChatValues) {
		return request, api.NewProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf("the body has over %d JSON values; send only the newest messages", limits.ChatValues))
	}
	return decode(body)
}
