package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/feed"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/kit/fair"
	"github.com/turngate/turngate/internal/kit/tokens"
	"github.com/turngate/turngate/internal/usage"
	"github.com/turngate/turngate/responder"
	"github.com/turngate/turngate/responder/worker/internal/pace"
	"github.com/turngate/turngate/responder/worker/internal/spans"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// call is a run of the model.
type call struct {
	*task[drafted]
	step    turn.Generate
	hold    usage.Hold
	ticket  *pace.Ticket
	room    fair.Ticket // of the budget, for its prompt
	claims  *claims
	preview *preview
	span    spans.Call
	verdict chan<- bool // of the claim that is being decided, or nil
}

// generate starts a call if the queue allows one. It reports whether the lease is to be released,
// because a turn with no draft yet waits in the queue without its lease.
func (h *holder) generate(ctx context.Context, step turn.Generate) (over bool, err error) {
	switch ready := h.joinQueue(); {
	case !ready && step.Attempt == 1:
		return true, nil
	case !ready:
		h.await(ctx, turn.Await{})
		h.decider.Recheck() // The wait may have been long.
	case h.ticket.Refusal() != nil:
		h.decider.GiveUp(describe(h.ticket.Refusal()), "")
		h.leaveQueue()
	case h.decider.SuspectHistory(h.ticket.Unserved()):
	default:
		return false, h.startWithinBudget(ctx, step)
	}
	return false, nil
}

func (h *holder) startCall(ctx context.Context, step turn.Generate, hold usage.Hold) error {
	w := h.w
	request, loaded, err := h.loadPrompt(ctx, step)
	if !loaded {
		return err
	}
	now := w.Store.Now()
	request.Conversation, request.System = h.key.Conversation(), w.System
	shown := &preview{publish: func(event feed.Event) { w.publishPreview(h.key, request.Draft, event) }}
	var asked *claims
	request.Draft, asked = w.drafts.open(w.id, shown)
	request.Call = draft{asked, shown}
	h.decider.Began(step, now)
	ctx, span := w.spans.Ask(ctx, spans.Turn{Key: h.key, ID: step.ID, Trace: ledger.TraceOf(step.Messages)}, h.decider.Draft(), now)
	answers := idsOf(request.Pending) // Once the call has started, the messages are its own to change.
	running := start(ctx, w, w.ModelTimeout, func(ctx context.Context) (drafted, error) {
		answer, err := w.ask(ctx, request, step)
		return answer, cmp.Or(ctx.Err(), err) // What a model returns once it is cut off may be half an answer.
	})
	h.call = &call{task: running, step: step, hold: hold, ticket: h.ticket, room: request.room, claims: asked, preview: shown, span: span}
	h.ticket = nil
	w.Metrics.Calls.WithLabelValues(strconv.FormatBool(step.Speculative)).Inc()
	if !step.Due.IsZero() {
		w.Metrics.TimerLag.Observe(now.Sub(step.Due).Seconds())
	}
	w.feed.Publish(h.key, feed.Event{Kind: feed.Generating, At: now, Draft: request.Draft, Attempt: step.Attempt, Answers: answers})
	return nil
}

// drafted is a model's answer. For a request it also has the completion, even beside an error.
type drafted struct {
	responder.Answer
	completion json.RawMessage
	files      tokens.Estimate // of the text files and PDFs that the prompt had
}

// ask calls the model with the conversation's own prompt, or with the one that the caller of a request has sent.
func (w *worker) ask(ctx context.Context, request prompt, step turn.Generate) (drafted, error) {
	if step.Messages[0].Request.Burst == "" {
		left := w.loadImages(ctx, request.Turn, step.Recalled)
		var files tokens.Estimate
		if w.ReadsFiles {
			files = w.loadReadables(ctx, request.Turn, step, left)
		}
		if w.Zone != nil && request.System != "" {
			request.System = withDate(request.System, w.Store.Now().In(w.Zone))
		}
		request.fit()
		answer, err := w.Model.Answer(ctx, request.Turn)
		return drafted{Answer: answer, files: files}, err
	}
	requests := make([]journal.Request, len(step.Messages))
	for i, in := range step.Messages {
		requests[i] = in.Request
	}
	answer, completion, err := w.Complete(ctx, request.Turn, requests)
	return drafted{Answer: answer, completion: completion}, err
}

func idsOf(messages []responder.Message) []string {
	ids := make([]string, len(messages))
	for i, m := range messages {
		ids[i] = m.ID
	}
	return ids
}

// await returns when anything happens that could change the next step.
func (h *holder) await(ctx context.Context, step turn.Await) {
	var returned <-chan result[drafted]
	var claimed <-chan claim
	var granted, stopping <-chan struct{}
	var due <-chan time.Time
	if h.call != nil {
		returned = h.call.done
		if h.call.verdict == nil {
			claimed = h.call.claims.asked
		}
		if step.Until.IsZero() { // Until then its window is open.
			h.call.preview.open()
		}
	}
	if h.ticket != nil && step.Until.IsZero() {
		granted = h.ticket.Ready()
	}
	if !step.Until.IsZero() {
		due = time.After(step.Until.Sub(h.w.Store.Now()))
	}
	if !closed(h.w.draining) {
		stopping = h.w.draining
	} else if !closed(h.w.expired) {
		stopping = h.w.expired
	}
	lost := h.lease.Lost()
	if closed(lost) {
		lost = nil
	}
	select {
	case asked := <-claimed:
		h.call.verdict = asked.fresh
		h.decider.Claiming(asked.note)
	case <-granted:
	case <-due:
	case <-ctx.Done():
	case res := <-returned:
		h.returned(ctx, res, false)
	case <-h.pulse.C:
		h.beat(ctx)
	case <-h.held.wake:
	case <-lost:
	case <-stopping:
	}
}

// cancel waits for the model to return, so that two calls never overlap and
// the tokens of this one are recorded.
func (h *holder) cancel(ctx context.Context) {
	h.decider.Cancelling()
	h.call.claims.end()
	h.call.preview.end(false)
	h.returned(ctx, h.call.stop(h.w.expired), true)
}

func (h *holder) returned(ctx context.Context, res result[drafted], cancelled bool) {
	answer := answerOf(res, cancelled)
	answer.Usage = h.charge(ctx, res)
	h.call.span.Answered(answer)
	if answer.Error != "" {
		h.w.Metrics.ModelErrors.WithLabelValues(cmp.Or(string(answer.Cause), "other")).Inc()
		h.w.Logger.Warn("a model call failed", "conversation", h.key, "error", answer.Error)
	}
	if !answer.Cancelled && !answer.Abandoned {
		answer.Evidence = h.call.ticket.Report(paceResultOf(answer))
	}
	h.call.preview.end(res.err == nil)
	h.endCall()
	h.decider.Returned(answer, h.w.Store.Now())
}

// storedAnswer returns an answer in the log's form. Its error fails the turn, since the text may promise what cannot be done or sent.
func storedAnswer(a responder.Answer) (stored journal.Answer, err error) {
	extras := *cmp.Or(a.Extras, &chat.Extras{})
	if string(extras.Data) == "null" {
		extras.Data = nil
	}
	if err := journal.CheckExtras(extras, a.Text); err != nil {
		return stored, err
	}
	effects, err := storedEffects(a.Effects)
	return journal.Answer{Text: a.Text, Truncated: a.Truncated, Extras: extras, Effects: effects}, err
}

func answerOf(res result[drafted], cancelled bool) turn.Answer {
	stored, wrong := storedAnswer(res.value.Answer)
	memory, wrongMemory := storedMemory(res.value.Memory)
	if wrong := cmp.Or(wrong, wrongMemory); wrong != nil && res.err == nil {
		res.err = responder.Permanent(fmt.Errorf("the answer cannot be used, so nothing was sent: %w", wrong))
	}
	answer := turn.Answer{Answer: stored, Remember: memory, Completion: res.value.completion}
	if answer.Effects.Commit != nil {
		answer.Commit = new(withCost(*res.value.Effects.Commit, res.value.Usage))
	}
	switch {
	case res.err == nil:
	case cancelled:
		answer.Cancelled = true
	case errors.Is(res.err, journal.ErrAbandoned):
		answer.Abandoned = true
	default:
		hint := hintOf(res.err)
		cause, mayPass := causeOf(res.err)
		answer.Error = describe(res.err)
		answer.Cause = cause
		answer.RetryAfter = hint.Wait
		answer.Permanent = hint.Never || !mayPass && cause != journal.Limited
	}
	return answer
}

// paceResultOf takes an unusable answer, or an error that would recur with the same prompt, as a sign that the endpoint is up.
func paceResultOf(answer turn.Answer) pace.Result {
	if answer.Permanent || answer.Cause == journal.Unusable {
		return pace.Result{}
	}
	return pace.Result{Error: answer.Error, Limited: answer.Cause == journal.Limited, RetryAfter: answer.RetryAfter}
}

// dropCall ends a call that is still running when its holder must stop. No record has its tokens, but they count.
func (h *holder) dropCall(ctx context.Context) {
	if h.call != nil {
		h.call.cancel()
		h.charge(ctx, result[drafted]{err: context.Canceled})
		h.endCall()
	}
}

// endCall frees the ticket even of a call that ignores its context, or a few of those would stop the worker.
func (h *holder) endCall() {
	h.call.claims.end()
	h.call.preview.end(false)
	h.call.cancel()
	h.call.ticket.Release()
	h.call.room.Release()
	h.call.span.End(h.w.Store.Now())
	h.call = nil
}

func (h *holder) tell(step turn.Verdict) {
	h.call.verdict <- step.Fresh
	h.call.verdict = nil
	h.decider.Told()
}
