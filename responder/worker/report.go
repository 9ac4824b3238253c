package worker

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/feed"
	"github.com/turngate/turngate/responder/worker/internal/spans"
)

// report shows a record that this worker has stored in the logs, the metrics, the usage, the feed and the storage's use.
func (h *holder) report(record journal.Record) {
	switch record := record.(type) {
	case journal.Outcome:
		h.reportOutcome(record)
	case journal.Discard:
		reason := string(record.Draft.Discarded)
		h.w.Metrics.Discards.WithLabelValues(reason).Inc()
		for _, call := range record.Draft.Calls {
			countTokens(h.w.Metrics.TokensWasted, h.w.Metrics.TokensWastedEstimated, call.Usage)
		}
		h.w.Meter.Discarded(record.Draft)
		h.w.Logger.Info("discarded a draft", "conversation", h.key, "reason", reason)
		h.w.feed.Publish(h.key, feed.Event{Kind: feed.Discarded, At: record.At, Reason: reason})
	case journal.Memory:
		_ = h.w.Store.Charge(record.Size) // It fails only if input is being refused already.
	case journal.Receipt:
		h.reportReceipt(record)
	}
}

// exportSpans comes before the decider is told that a record is stored, since that then forgets the record's messages.
func (h *holder) exportSpans(record journal.Record) {
	if h.w.Tracer != nil {
		id, trace, inputs := h.decider.Origin(record)
		h.w.spans.Stored(spans.Turn{Key: h.key, ID: id, Trace: trace, Inputs: inputs}, record, h.w.Store.Now())
	}
}

func (h *holder) reportOutcome(o journal.Outcome) {
	if o.Result == journal.Noted {
		return
	}
	h.w.Metrics.Turns.WithLabelValues(string(o.Result)).Inc()
	h.w.Meter.Ended(o)
	if o.Cause == journal.OverBudget {
		h.w.Metrics.OverBudget.Inc()
	}
	if len(o.Drafts) > o.Discards { // The last one was committed.
		h.w.Metrics.CallsSaved.Add(float64(max(len(o.Covers)-o.Discards-len(o.Drafts[o.Discards].Calls), 0)))
	}
	if o.Result == journal.Failed {
		h.w.Logger.Error("a turn failed", "conversation", h.key, "turn", o.ID, "error", o.Error)
	} else {
		h.w.Logger.Info("committed a turn", "conversation", h.key, "turn", o.ID, "outcome", string(o.Result), "messages", len(o.Covers))
	}
	h.w.feed.Publish(h.key, feed.Event{
		Kind: feed.Kind(o.Result), At: o.At, Answers: o.Answers, Text: o.Text, Overtaken: o.Overtaken, Truncated: o.Truncated, Reason: o.Error,
	})
}

func (h *holder) reportReceipt(receipt journal.Receipt) {
	if receipt.Result == journal.Cancelled {
		h.w.Logger.Info("a pause or a stop ended a delivery", "conversation", h.key)
		return
	}
	for _, part := range receipt.Parts {
		if part.Error == "" {
			continue
		}
		log := h.w.Logger.With("conversation", h.key, "receiver", part.Receiver, "attempt", receipt.Attempt, "error", part.Error)
		if receipt.Final() {
			log.Error("gave up on a delivery")
		} else if !part.Done() {
			log.Warn("a delivery failed", "retry_at", receipt.RetryAt)
		}
	}
}

// reportWait counts a delivered reply, given the time since its last message.
func (h *holder) reportWait(wait time.Duration) {
	h.w.Metrics.ReplyWait.Observe(wait.Seconds())
	h.w.Meter.Waited(wait)
}

func countTokens(all, estimated *prometheus.CounterVec, usage *chat.Usage) {
	if usage == nil {
		return
	}
	add := func(counters *prometheus.CounterVec) {
		counters.WithLabelValues("input").Add(float64(usage.Input))
		counters.WithLabelValues("output").Add(float64(usage.Output))
	}
	add(all)
	if usage.Estimated {
		add(estimated)
	}
}
