package responder

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/turngate/turngate/internal/feed"
	"github.com/turngate/turngate/internal/journal"
)

// report shows a record that this worker has stored in the logs, the metrics and the feed.
func (s *session) report(record journal.Record) {
	switch record := record.(type) {
	case journal.Outcome:
		s.reportOutcome(record)
	case journal.Discard:
		reason := string(record.Draft.Discarded)
		s.w.Metrics.Discards.WithLabelValues(reason).Inc()
		countTokens(s.w.Metrics.TokensWasted, record.Draft.Usage())
		s.w.Logger.Info("discarded a draft", "conversation", s.key, "reason", reason)
		s.w.feed.Publish(s.key, feed.Event{Kind: feed.Discarded, At: record.At, Reason: reason})
	case journal.Receipt:
		s.reportReceipt(record)
	}
}

func (s *session) reportOutcome(o journal.Outcome) {
	if o.Result == journal.Noted {
		return
	}
	s.w.Metrics.Turns.WithLabelValues(string(o.Result)).Inc()
	if len(o.Drafts) > o.Discards { // The last one was committed.
		s.w.Metrics.CallsSaved.Add(float64(max(len(o.Covers)-o.Discards-len(o.Drafts[o.Discards].Calls), 0)))
	}
	if o.Result == journal.Failed {
		s.w.Logger.Error("a turn failed", "conversation", s.key, "turn", o.ID, "error", o.Error)
	} else {
		s.w.Logger.Info("committed a turn", "conversation", s.key, "turn", o.ID, "outcome", o.Result, "messages", len(o.Covers))
	}
	s.w.feed.Publish(s.key, feed.Event{
		Kind: feed.Kind(o.Result), At: o.At, Answers: o.Answers, Text: o.Text, Overtaken: o.Overtaken, Truncated: o.Truncated, Reason: o.Error,
	})
}

func (s *session) reportReceipt(receipt journal.Receipt) {
	if receipt.Result == journal.Cancelled {
		s.w.Logger.Info("a pause or a stop ended a delivery", "conversation", s.key)
		return
	}
	for _, part := range receipt.Parts {
		if part.Error == "" {
			continue
		}
		log := s.w.Logger.With("conversation", s.key, "receiver", part.Receiver, "attempt", receipt.Attempt, "error", part.Error)
		if receipt.Final() {
			log.Error("gave up on a delivery")
		} else if !part.Done() {
			log.Warn("a delivery failed", "retry_at", receipt.RetryAt)
		}
	}
}

func countTokens(counters *prometheus.CounterVec, usage *journal.Usage) {
	if usage != nil {
		counters.WithLabelValues("input").Add(float64(usage.Input))
		counters.WithLabelValues("output").Add(float64(usage.Output))
	}
}
