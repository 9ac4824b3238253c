package httpapi

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/follow"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/serve/completions"
)

// completionRounds is how often a request is stored if its turn finds no caller. That happens
// to a retry that comes just too late, or while this worker is cut off from the others.
const completionRounds = 3

var errStillOpen = api.NewProblem(http.StatusServiceUnavailable, "the request's turn has not ended yet; send the same request again")

// complete answers an OpenAI client. Even a stream gets nothing before the commit, since its words cannot be taken back.
func complete(bot *Bot, w http.ResponseWriter, r *http.Request) error {
	request, err := readHistory(w, r, limits.CompletionRequest, completions.Decode)
	if err != nil {
		return err
	}
	if err := bot.Completer.Check(request); err != nil {
		return api.BadRequest("%v", err)
	}
	ctx, cancel := bot.Waiting(r.Context(), limits.ReplyWait)
	defer cancel()
	out, began := &eventStream{w: w}, time.Now()
	call := completions.CallOf(request, conversationHeader.text(r), idempotencyHeader.text(r), r.Header.Get(completions.RetryHeader))
	answer, err := bot.awaitCompletion(ctx, call, func(step follow.Step) {
		// A stream starts as late as a proxy allows, since until then an error has a status that clients act on.
		if step.Tick && request.Stream && time.Since(began) >= keepAliveEvery {
			out.write(keepAlive)
		}
	})
	switch {
	case err != nil && out.started:
		out.write(dataOf(completions.FailureOf(err)))
	case err != nil:
		return err
	case request.Stream:
		out.write(dataOf(answer.Chunks(request.StreamOptions.IncludeUsage)...) + streamDone)
	default:
		return answerWith(w, http.StatusOK, answer)
	}
	return nil
}

// awaitCompletion enters a request into its conversation, and waits for what becomes of it.
func (b *Bot) awaitCompletion(ctx context.Context, call completions.Call, meanwhile func(follow.Step)) (none completions.Completion, _ error) {
	for range completionRounds {
		seq, verdict, err := b.awaitRound(ctx, call, meanwhile)
		if err != nil {
			return none, err
		}
		if !verdict.Abandoned {
			return completions.Answer(b.Completer.Name, seq, verdict, time.Now())
		}
		call.Retry = true
	}
	return none, errStillOpen
}

func (b *Bot) awaitRound(ctx context.Context, call completions.Call, meanwhile func(follow.Step)) (seq uint64, verdict story.Verdict, _ error) {
	ctx, letGo := context.WithCancel(ctx)
	defer letGo()
	follower, err := b.follow(ctx, call.Conversation)
	if err != nil {
		return 0, verdict, err
	}
	plan, err := b.prepare(ctx, call)
	if err != nil {
		return 0, verdict, err
	}
	message := chat.Ack{Seq: plan.Seq, Duplicate: true}
	if plan.Seq == 0 {
		message, err = storeUnlessPresent(ctx, b, call.Conversation, plan.Message, plan.Once)
	}
	if err != nil {
		return 0, verdict, err
	}
	verdict, decided := follower.Await(ctx, message, meanwhile)
	if !decided {
		return 0, verdict, errStillOpen
	}
	return message.Seq, plan.Judge(verdict), nil
}

// prepare decides whether a request is new, and holds it until ctx ends, for whichever worker runs its turn.
func (b *Bot) prepare(ctx context.Context, call completions.Call) (plan completions.Plan, _ error) {
	key, err := keyOf(call.Conversation)
	if err != nil {
		return plan, err
	}
	entries, err := b.Log.Since(ctx, key, limits.RepeatEntries, call.Horizon(time.Now()))
	if err != nil {
		return plan, err
	}
	recent, holder := story.Of(entries), b.Completer.Holder
	var overlapped completions.Request
	if before := call.NewestPending(recent); before != nil {
		overlapped, err = holder.Fetch(ctx, call.Conversation, before.Request.Digest)
		if err != nil && !errors.Is(err, journal.ErrAbandoned) {
			return plan, err
		}
	}
	plan = call.Plan(recent, overlapped)
	if plan.IsPrompt() {
		return plan, holder.Hold(ctx, call.Conversation, call.Message.Request.Digest, call.Request.After(overlapped))
	}
	return plan, nil
}

func listModels(bot *Bot, w http.ResponseWriter, _ *http.Request) error {
	return answerWith(w, http.StatusOK, completions.Listing(bot.Completer.Name))
}

// storeUnlessPresent also stores a message whose first copy has been erased, though NATS still remembers its id.
func storeUnlessPresent(ctx context.Context, bot *Bot, conversation string, m journal.Message, once string) (chat.Ack, error) {
	ack, err := bot.Intake.MessageOnce(ctx, conversation, m, once)
	if err != nil || !ack.Duplicate {
		return ack, err
	}
	if _, first, err := bot.Log.Entry(ctx, ack.Seq); err != nil || first.Body != nil {
		return ack, err
	}
	return bot.Intake.MessageOnce(ctx, conversation, m, rand.Text())
}

// refuseResponses answers a client of OpenAI's other API. Some libraries use that by default, and would show only "Not Found".
func refuseResponses(http.ResponseWriter, *http.Request) error {
	return api.NewProblem(http.StatusNotFound, "there is no Responses API here; have your client use chat completions, such as with openai.chat(model) in the AI SDK")
}

// refusingAsOpenAI sends a handler's error in the form that OpenAI's clients show.
func refusingAsOpenAI(next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := next(w, r); err != nil {
			failure := completions.FailureOf(err)
			writeProblem(w, failure.Status, failure, err)
		}
		return nil
	}
}
