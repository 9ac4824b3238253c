package httpapi

import (
	"context"
	"crypto/rand"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/follow"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/kit/shape"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/serve/completions"
)

var (
	completionFields = shape.Of(reflect.TypeFor[completions.Request]())
	errStillOpen     = api.NewProblem(http.StatusServiceUnavailable, "the message is stored, and its turn has not ended yet; send the same request again")
)

// complete answers an OpenAI client. Even a stream gets nothing before the commit, since its words cannot be taken back.
func complete(bot *Bot, w http.ResponseWriter, r *http.Request) error {
	request, body, err := readHistory[completions.Request](w, r)
	if err != nil {
		return err
	}
	noteIgnored(w, completionFields.Ignored(body))
	said, err := request.Said()
	if err != nil {
		return api.BadRequest("%v", err)
	}
	ctx, cancel := bot.Waiting(r.Context(), limits.ReplyWait)
	defer cancel()
	follower, err := bot.follow(ctx, request.User)
	if err != nil {
		return err
	}
	seq, err := storeNew(bot, r, request, said)
	if err != nil {
		return err
	}
	request.Messages = nil
	releaseBody(r)
	out, began := &eventStream{w: w}, time.Now()
	verdict, decided := follower.Await(ctx, seq, func(step follow.Step) {
		// A stream starts as late as a proxy allows, since until then an error has a status that clients act on.
		if step.Tick && request.Stream && time.Since(began) >= keepAliveEvery {
			out.write(keepAlive)
		}
	})
	answer, err := completions.Answer(request, seq, verdict, time.Now())
	if !decided {
		err = errStillOpen
	}
	switch {
	case err != nil && out.started:
		out.write(dataOf(completions.FailureOf(api.ProblemOf(err))))
	case err != nil:
		return err
	case request.Stream:
		out.write(dataOf(answer.Chunks(request.StreamOptions.IncludeUsage)...) + streamDone)
	default:
		return answerWith(w, http.StatusOK, answer)
	}
	return nil
}

// storeNew stores what no earlier request has, and returns the sequence of the newest message.
func storeNew(bot *Bot, r *http.Request, request completions.Request, said []journal.Message) (seq uint64, err error) {
	key, err := keyOf(request.User)
	if err != nil {
		return 0, err
	}
	try := completions.TryOf(r.Header.Get(completions.RetryHeader))
	lookFor := try
	idempotencyKey := idempotencyHeader.text(r)
	if idempotencyKey != "" {
		// NATS finds a repeat of the newest message by the key. Any before it must be found in the log, as for a retry.
		try, lookFor = completions.First, completions.First
		if len(said) > 1 {
			lookFor = completions.Retry
		}
	}
	recent, err := bot.Log.Since(r.Context(), key, limits.RepeatEntries, completions.Horizon(lookFor, time.Now()))
	if err != nil {
		return 0, err
	}
	fresh, seq := completions.Plan(request, said, try, story.Of(recent))
	if len(fresh) > 1 {
		// If one message will be refused, only that one is tried, so that the others start no turn.
		if i := slices.IndexFunc(fresh, func(m journal.Message) bool { return m.Validate() != nil || m.CheckSize() != nil }); i >= 0 {
			fresh = fresh[i : i+1]
		}
	}
	for _, m := range fresh {
		if seq, err = storeUnlessPresent(r.Context(), bot, request.User, m, completions.Once(m, idempotencyKey)); err != nil {
			return 0, err
		}
	}
	return seq, nil
}

// storeUnlessPresent also stores a message whose first copy has been erased, though NATS still remembers its id.
func storeUnlessPresent(ctx context.Context, bot *Bot, conversation string, m journal.Message, once string) (uint64, error) {
	ack, err := bot.Intake.MessageOnce(ctx, conversation, m, once)
	if err != nil || !ack.Duplicate {
		return ack.Seq, err
	}
	if _, first, err := bot.Log.Entry(ctx, ack.Seq); err != nil || first.Body != nil {
		return ack.Seq, err
	}
	ack, err = bot.Intake.MessageOnce(ctx, conversation, m, rand.Text())
	return ack.Seq, err
}

// refuseResponses answers a client of OpenAI's other API. Some libraries use that by default, and would show only "Not Found".
func refuseResponses(http.ResponseWriter, *http.Request) error {
	return api.NewProblem(http.StatusNotFound, "there is no Responses API here; have your client use chat completions, such as with openai.chat(model) in the AI SDK")
}

// refusingAsOpenAI sends a handler's error in the form that OpenAI's clients show.
func refusingAsOpenAI(next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := next(w, r); err != nil {
			failure := completions.FailureOf(api.ProblemOf(err))
			writeProblem(w, failure.Status, failure)
		}
		return nil
	}
}
