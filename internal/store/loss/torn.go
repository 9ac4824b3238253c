package loss

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

const (
	// tornEntries is how many of the chat stream's newest entries are held against the other streams.
	tornEntries = 20_000
	// replyReceiver is what receipts call the reply stream.
	replyReceiver = "stream"
)

// trace is an entry that a turn has stored on another stream, according to the chat stream.
type trace struct {
	stream, subject string
	// A removable entry may have been removed on purpose, so it is lost only if its stream ends before notBefore.
	removable bool
	notBefore time.Time
	// isIn is given the last entry on the subject, and reports whether that is this entry or a later one.
	isIn func(last stream.Stored) bool
}

// compareStreams finds what a restore has left in the chat stream and not in the others, or the other way round.
func (m *Monitor) compareStreams(ctx context.Context, found sightings, stored marks, ackFloor uint64) error {
	ctx, cancel := context.WithTimeout(ctx, repairTime)
	defer cancel()
	marked, isMarked := stored[m.Namespace.ChatStream()]
	// With no mark, nothing shows whether the chat stream is older than the list of failures.
	if !isMarked && found.of(m.Namespace.FailureStream()).entries > 0 {
		if err := m.dropLostFailures(ctx); err != nil {
			return err
		}
	}
	return m.countTorn(ctx, found, marked.Seq, ackFloor)
}

// countTorn notes in each sighting how many entries the stream lacks that turns have stored there. That happens when
// streams are backed up one after another, and one is older than the chat stream. It reads the chat stream after the
// sequence that was last marked, since whatever is lost from before then shows in the other streams' own marks.
func (m *Monitor) countTorn(ctx context.Context, found sightings, marked, ackFloor uint64) error {
	last := found.of(m.Namespace.ChatStream()).last.Seq
	logs, err := m.readRange(ctx, stream.Range{First: max(marked, last-min(last, tornEntries)) + 1, Last: last})
	if err != nil {
		return err
	}
	var traces []trace
	for key, log := range logs {
		traces = append(traces, tracesOf(m.Namespace, key, log, ackFloor)...)
	}
	isLost, err := inParallel(ctx, traces, func(ctx context.Context, t trace) (bool, error) {
		if t.removable && found.of(t.stream).last.reached(t.notBefore) {
			return false, nil
		}
		last, err := stream.AskLeader(ctx, m.JetStream, t.stream, stream.Query{LastFor: t.subject})
		return !t.isIn(last), err
	})
	if err != nil {
		return err
	}
	for i, t := range traces {
		if isLost[i] {
			found.of(t.stream).torn++
		}
	}
	return nil
}

// reached reports whether a stream that ends at the mark may have been written to at or after a time.
func (m mark) reached(then time.Time) bool { return !m.At.Before(then) || m.Seq > 0 && m.At.IsZero() }

// tracesOf returns what the turns in a part of a conversation's log have stored on the other streams.
func tracesOf(ns names.Namespace, key names.Key, log []journal.Entry, ackFloor uint64) (traces []trace) {
	prepares := map[string]journal.Prepare{}
	receipts := map[uint64]journal.Entry{} // the last of each outcome
	for _, entry := range log {
		switch body := entry.Body.(type) {
		case journal.Prepare:
			prepares[body.ID] = body
		case journal.Receipt:
			receipts[body.Reply] = entry
		}
	}
	for i, entry := range log {
		outcome, ok := entry.Body.(journal.Outcome)
		if !ok {
			continue
		}
		receipt, _ := receipts[entry.Seq].Body.(journal.Receipt)
		if prepare, ok := prepares[outcome.Effects.Commit]; ok {
			traces = append(traces, decisionTrace(ns, key, prepare))
		}
		if outcome.Resends == 0 && slices.ContainsFunc(receipt.Parts, isOnReplyStream) {
			traces = append(traces, replyTrace(ns, key, entry, cmp.Or(outcome.ReplyID, outcome.ID)))
		}
		// A failure is listed before its input is acknowledged, unless it has been retried by then.
		// A parked delivery fails after that, and is listed before the ack floor passes its last receipt.
		if hasFailed(outcome, receipt) && max(entry.Seq, receipts[entry.Seq].Seq) <= ackFloor && !isRetried(outcome, log[i+1:]) {
			traces = append(traces, failureTrace(ns, key, entry))
		}
	}
	return traces
}

// isRetried reports whether a retry or a dismissal may have come between an outcome and the next.
func isRetried(outcome journal.Outcome, later []journal.Entry) bool {
	for _, entry := range later {
		switch body := entry.Body.(type) {
		case journal.Outcome:
			return false
		case journal.Resend, journal.Wake:
			return true
		case journal.Control:
			if body.Kind == journal.Dismiss {
				return true
			}
		case journal.Message:
			if slices.Contains(outcome.Answers, body.ID) {
				return true
			}
		}
	}
	return false
}

func isOnReplyStream(part journal.Part) bool {
	return part.Receiver == replyReceiver && part.Result == journal.Delivered
}

func hasFailed(outcome journal.Outcome, last journal.Receipt) bool {
	return outcome.Result == journal.Failed || last.Final() && (last.Result == journal.Undelivered || last.Result == journal.Unknown)
}

// decisionTrace is the decision that a commit's documents were written with. A conversation's last one is never removed.
func decisionTrace(ns names.Namespace, key names.Key, prepare journal.Prepare) trace {
	isIn := func(last stream.Stored) bool { return last.Seq > prepare.Decided }
	return trace{stream: ns.DocumentStream(), subject: ns.Document(names.Decisions(key)), isIn: isIn}
}

func replyTrace(ns names.Namespace, key names.Key, outcome journal.Entry, id string) trace {
	isIn := func(last stream.Stored) bool {
		var reply struct {
			ID  string `json:"id"`
			Seq uint64 `json:"seq"`
		}
		return json.Unmarshal(last.Data, &reply) == nil && (reply.Seq >= outcome.Seq || reply.ID == id)
	}
	return trace{stream: ns.ReplyStream(), subject: ns.Reply(key), removable: true, notBefore: outcome.At, isIn: isIn}
}

func failureTrace(ns names.Namespace, key names.Key, outcome journal.Entry) trace {
	isIn := func(last stream.Stored) bool { return last.Seq > 0 }
	return trace{stream: ns.FailureStream(), subject: ns.Failure(key, strconv.FormatUint(outcome.Seq, 10)), removable: true, notBefore: outcome.At, isIn: isIn}
}
