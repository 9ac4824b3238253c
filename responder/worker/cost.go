package worker

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/tokens"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/usage"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// askBudgetEvery is how often a turn asks again while calls under way hold the rest of the budget.
const askBudgetEvery = 100 * time.Millisecond

// startWithinBudget starts a call, waits a little for the budget, or fails the turn. The pace hears of neither of the last two.
func (h *holder) startWithinBudget(ctx context.Context, step turn.Generate) error {
	if !h.w.Meter.Limited() {
		return h.startCall(ctx, step, usage.Hold{})
	}
	hold, err := h.w.Meter.Admit(ctx, h.w.promptTokens(step, 0))
	switch {
	case errors.Is(err, usage.ErrSpent) && !step.Speculative: // A burst fails once, when its window has closed.
		h.decider.GiveUp(describe(err), journal.OverBudget)
		h.leaveQueue()
		return nil
	case errors.Is(err, usage.ErrSpent), errors.Is(err, usage.ErrHeld):
		h.await(ctx, turn.Await{Until: h.w.Store.Now().Add(askBudgetEvery)})
		return nil
	case err != nil:
		return err
	}
	if err := h.startCall(ctx, step, hold); h.call == nil {
		h.w.Meter.Charge(ctx, hold, nil, false)
		return err
	}
	return nil
}

// charge counts what the running call has cost, and returns that.
func (h *holder) charge(ctx context.Context, res result[drafted]) *chat.Usage {
	cost := costOf(res, h.call.preview.words(), func() int { return h.w.promptTokens(h.call.step, res.value.files) })
	countTokens(h.w.Metrics.Tokens, h.w.Metrics.TokensEstimated, cost)
	if cost != nil {
		h.w.Metrics.TokensCached.Add(float64(cost.Cached))
	}
	h.w.Meter.Charge(ctx, h.call.hold, cost, res.err == nil)
	return cost
}

// costOf returns the tokens that a call reported, or else an estimate from its prompt and the words that came.
// It keeps what the model has estimated itself. A call that was refused, or reached no model, costs nothing.
func costOf(res result[drafted], previewed tokens.Estimate, prompt func() int) *chat.Usage {
	cost := *cmp.Or(res.value.Usage, &chat.Usage{})
	cost.Input = plausible(cost.Input)
	cost.Output = plausible(cost.Output)
	cost.Cached = min(plausible(cost.Cached), cost.Input)
	if cost.Total() > 0 && !cost.Estimated { // Servers and frameworks that do not count report zeros.
		return &cost
	}
	written := max(previewed, tokens.Of(res.value.Text), tokens.Of(res.value.completion))
	cost.Output = max(cost.Output, written.Count())
	if cost.Output == 0 && !mayHaveRun(res.err) {
		return nil
	}
	if cost.Input == 0 {
		cost.Input = prompt()
	}
	cost.Estimated = true
	return &cost
}

// plausible keeps a wrong count from lowering a sum, or making it overflow.
func plausible(count int) int { return min(max(count, 0), math.MaxInt32) }

// mayHaveRun reports whether the model may have read the prompt of a call that brought no words.
func mayHaveRun(err error) bool {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return true
	}
	cause, _ := causeOf(err)
	return cause == journal.Unusable
}

// promptTokens estimates a prompt from its step, since a model that is still running may change its request.
// It takes the weight of the text files and PDFs if they have been read, and otherwise 0.
func (w *worker) promptTokens(step turn.Generate, files tokens.Estimate) int {
	sum := tokens.Of(w.System) + tokens.Of(step.State)
	for _, line := range step.History {
		sum += tokens.Message + tokens.Of(line.Text) + tokens.OfSize(line.Memory.Size)
	}
	for _, in := range step.Messages {
		sum += tokens.Message + tokens.Of(in.Said())
	}
	var expected tokens.Estimate
	for a, size := range filesOf(step) {
		switch {
		case a.IsImage() && w.ImageBytes > 0:
			sum += tokens.Image
		case w.ReadsFiles && isReadable(a):
			expected += expectedWeight(a, size)
		}
	}
	return (sum + cmp.Or(files, expected)).Count()
}

// expectedWeight weighs a text file or a PDF that has not been read. One of unknown size counts as a page.
func expectedWeight(a chat.Attachment, size int) tokens.Estimate {
	if a.IsPDF() || size == 0 {
		return tokens.Page
	}
	return tokens.OfSize(min(size, limits.TextFile))
}
