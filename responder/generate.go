package responder

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/turngate/turngate/internal/feed"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/responder/internal/pace"
	"github.com/turngate/turngate/responder/internal/turn"
)

// call is a run of the model.
type call struct {
	*task[Answer]
	ticket  *pace.Ticket
	claims  *claims
	verdict chan<- bool // of the claim that is being decided, or nil
}

// generate starts a call if the queue allows one. It reports whether the session is over,
// because a turn with no draft yet waits in the queue without its lease.
func (s *session) generate(ctx context.Context, step turn.Generate) (over bool) {
	switch ready := s.joinQueue(); {
	case !ready && step.Attempt == 1:
		return true
	case !ready:
		s.await(ctx, turn.Await{})
		s.turn.Recheck() // The wait may have been long.
	case s.ticket.Refusal() != nil:
		s.turn.GiveUp(describe(s.ticket.Refusal()))
		s.leaveQueue()
	default:
		s.startCall(ctx, step)
	}
	return false
}

func (s *session) startCall(ctx context.Context, step turn.Generate) {
	w, now := s.w, s.w.Store.Now()
	request := requestOf(step)
	request.Conversation, request.System = s.key.Conversation(), w.System
	request.Draft, request.claims = w.drafts.open(w.id)
	s.turn.Began(step, now)
	running := start(ctx, w, w.ModelTimeout, func(ctx context.Context) (Answer, error) {
		answer, err := w.Model.Answer(ctx, request)
		return answer, cmp.Or(ctx.Err(), err) // What a model returns once it is cut off may be half an answer.
	})
	s.call = &call{task: running, ticket: s.ticket, claims: request.claims}
	s.ticket = nil
	w.Metrics.Calls.WithLabelValues(strconv.FormatBool(step.Speculative)).Inc()
	if !step.Due.IsZero() {
		w.Metrics.TimerLag.Observe(now.Sub(step.Due).Seconds())
	}
	w.feed.Publish(s.key, feed.Event{Kind: feed.Generating, At: now, Attempt: step.Attempt, Answers: idsOf(request.Pending)})
}

func idsOf(messages []Message) []string {
	ids := make([]string, len(messages))
	for i, m := range messages {
		ids[i] = m.ID
	}
	return ids
}

// await returns when anything happens that could change the next step.
func (s *session) await(ctx context.Context, step turn.Await) {
	var returned <-chan result[Answer]
	var claimed <-chan claim
	var granted, stopping <-chan struct{}
	var due <-chan time.Time
	if s.call != nil {
		returned = s.call.done
	}
	if s.call != nil && s.call.verdict == nil {
		claimed = s.call.claims.asked
	}
	if s.ticket != nil && step.Until.IsZero() {
		granted = s.ticket.Ready()
	}
	if !step.Until.IsZero() {
		due = time.After(step.Until.Sub(s.w.Store.Now()))
	}
	if !closed(s.w.draining) {
		stopping = s.w.draining
	} else if !closed(s.w.expired) {
		stopping = s.w.expired
	}
	lost := s.tenure.lost
	if closed(lost) {
		lost = nil
	}
	select {
	case asked := <-claimed:
		s.call.verdict = asked.verdict
		s.turn.Claiming(asked.note)
	case <-granted:
	case <-due:
	case <-ctx.Done():
	case res := <-returned:
		s.returned(res, false)
	case <-time.After(s.w.pulse()):
		s.checkCounter(ctx)
	case <-s.held.wake:
	case <-lost:
	case <-stopping:
	}
}

// checkCounter learns of a message whose nudge was lost.
func (s *session) checkCounter(ctx context.Context) {
	counted, err := s.counter.Load(ctx)
	if err == nil {
		s.counted = counted
	}
	if counted.Version >= s.turn.Position() {
		s.turn.Recheck()
	}
}

// cancel waits for the model to return, so that two calls never overlap and
// the tokens of this one are recorded.
func (s *session) cancel() {
	s.turn.Cancelling()
	s.call.claims.end()
	s.returned(s.call.stop(s.w.expired), true)
}

func (s *session) returned(res result[Answer], cancelled bool) {
	answer := answerOf(res, cancelled)
	countTokens(s.w.Metrics.Tokens, answer.Usage)
	if answer.Error != "" {
		s.w.Metrics.ModelErrors.WithLabelValues(cmp.Or(string(answer.Cause), "other")).Inc()
		s.w.Logger.Warn("a model call failed", "conversation", s.key, "error", answer.Error)
	}
	if !answer.Cancelled {
		answer.Evidence = s.call.ticket.Report(paceResultOf(answer))
	}
	s.endCall()
	s.turn.Returned(answer, s.w.Store.Now())
}

func answerOf(res result[Answer], cancelled bool) turn.Answer {
	answer := turn.Answer{Text: res.value.Text, Truncated: res.value.Truncated}
	if usage := res.value.Usage; usage != nil {
		answer.Usage = &journal.Usage{Input: max(usage.Input, 0), Output: max(usage.Output, 0)}
	}
	switch {
	case res.err == nil:
	case cancelled:
		answer.Cancelled = true
	default:
		hint := hintOf(res.err)
		answer.Error, answer.Cause = describe(res.err), causeOf(res.err)
		answer.Permanent, answer.RetryAfter = hint.never, hint.wait
	}
	return answer
}

// paceResultOf takes an error that is about one prompt, or is permanent, as a sign that the endpoint is up.
func paceResultOf(answer turn.Answer) pace.Result {
	if answer.Permanent || answer.Cause == journal.TooLong || answer.Cause == journal.Rejected {
		return pace.Result{}
	}
	return pace.Result{Error: answer.Error, Limited: answer.Cause == journal.Limited, RetryAfter: answer.RetryAfter}
}

// endCall lets a call that ignores its context keep its ticket, so that CONCURRENCY holds all the same.
func (s *session) endCall() {
	if s.call != nil {
		s.call.claims.end()
		s.call.cancel()
		s.call.afterExit(s.call.ticket.Release)
		s.call = nil
	}
}

func (s *session) tell(step turn.Verdict) {
	s.call.verdict <- step.Fresh
	s.call.verdict = nil
	s.turn.Told()
}
