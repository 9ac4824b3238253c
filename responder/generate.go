package responder

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/turngate/turngate/internal/feed"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/responder/internal/turn"
)

func (s *session) generate(ctx context.Context, step turn.Generate) {
	if !s.hasSlot {
		s.takeSlot(s.tenure.lost)
		s.turn.Recheck() // The wait may have been long.
		return
	}
	w, request := s.w, s.request(step)
	s.hasSlot = false // It is the call's now.
	request.Draft, request.claims = w.drafts.open(w.id)
	s.claims = request.claims
	now := w.Store.Now()
	s.turn.Began(step, now)
	s.call = start(ctx, w, w.ModelTimeout, func(ctx context.Context) (Answer, error) {
		defer func() { <-w.slots }()
		answer, err := w.Model.Answer(ctx, request)
		return answer, cmp.Or(ctx.Err(), err) // What a model returns once it is cut off may be half an answer.
	})
	w.Metrics.Calls.WithLabelValues(strconv.FormatBool(step.Speculative)).Inc()
	if !step.Due.IsZero() {
		w.Metrics.TimerLag.Observe(now.Sub(step.Due).Seconds())
	}
	w.feed.Publish(s.key, feed.Event{Kind: feed.Generating, At: now, Attempt: step.Attempt, Answers: idsOf(request.Pending)})
}

func (s *session) request(step turn.Generate) Turn {
	request := Turn{ID: step.ID, Conversation: s.key.Conversation(), Attempt: step.Attempt, System: s.w.System, MorePending: step.Backlog}
	for _, line := range step.History {
		request.History = append(request.History, Message{ID: line.ID, Role: Role(line.Role), Text: line.Text, Author: line.Author, Attachments: attachmentsOf(line.Attachments)})
	}
	for _, in := range step.Messages {
		request.Pending = append(request.Pending, Message{ID: in.ID, Role: User, Text: in.Text, Author: in.Author, Attachments: attachmentsOf(in.Attachments), Metadata: in.Metadata})
	}
	return request
}

func attachmentsOf(stored []journal.Attachment) (attachments []Attachment) {
	for _, a := range stored {
		attachments = append(attachments, Attachment(a))
	}
	return attachments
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
	var claimed, stopping <-chan struct{}
	var due <-chan time.Time
	if s.call != nil {
		returned, claimed = s.call.done, s.claims.asked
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
	case <-claimed:
		s.turn.Claiming()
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
	s.claims.end()
	s.returned(s.call.stop(s.w.expired), true)
}

func (s *session) returned(res result[Answer], cancelled bool) {
	answer := turn.Answer{Text: res.value.Text}
	if usage := res.value.Usage; usage != nil {
		answer.Usage = &journal.Usage{Input: max(usage.Input, 0), Output: max(usage.Output, 0)}
		countTokens(s.w.Metrics.Tokens, answer.Usage)
	}
	switch {
	case res.err == nil:
	case cancelled:
		answer.Cancelled = true
	default:
		hint := hintOf(res.err)
		answer.Error, answer.Permanent, answer.RetryAfter = describe(res.err), hint.never, hint.wait
		s.w.Logger.Warn("a model call failed", "conversation", s.key, "error", answer.Error)
	}
	s.claims.end()
	s.call = nil
	s.turn.Returned(answer, s.w.Store.Now())
}

func (s *session) dropCall() {
	if s.call != nil {
		s.claims.end()
		s.call.cancel()
	}
}

func (s *session) grant() {
	if !closed(s.claims.granted) {
		close(s.claims.granted)
	}
	s.turn.Granted()
}
