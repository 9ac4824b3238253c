package journal

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// oldLog is a conversation's entries from before the cutoff, and the outcomes and the memories among them.
type oldLog struct {
	entries, outcomes, memories []uint64
	waiting                     bool // its person waits for a human
}

// Prune removes the turns, replies and failures that were over before cutoff. It keeps
// each conversation's last finished outcome from then, the outcomes that its history rests on, the memories in use, and all
// that follows its input. So nothing that is pending, undelivered or waiting for a human is removed, however old. Every input up to ackFloor is acknowledged.
func (l Log) Prune(ctx context.Context, cutoff time.Time, ackFloor uint64) error {
	return errors.Join(
		stream.Truncate(ctx, l.JetStream, l.Namespace.ReplyStream(), cutoff),
		stream.Truncate(ctx, l.JetStream, l.Namespace.FailureStream(), cutoff),
		l.pruneTurns(ctx, cutoff, ackFloor),
		l.removeOrphanedErasures(ctx),
	)
}

func (l Log) pruneTurns(ctx context.Context, cutoff time.Time, ackFloor uint64) error {
	ns := l.Namespace
	logs := map[names.Key]*oldLog{}
	err := stream.ScanBefore(ctx, l.JetStream, ns.ChatStream(), cutoff, func(stored stream.Stored) {
		kind := stored.Header.Get(kindHeader)
		if kind == aliasKind || kind == alarmKind || kind == erasureKind || kind == noteKind { // These last as long as they have a use.
			return
		}
		key := names.Key(strings.TrimPrefix(stored.Subject, ns.Chat("")))
		if logs[key] == nil {
			logs[key] = &oldLog{}
		}
		p := logs[key]
		p.entries = append(p.entries, stored.Seq)
		switch kind {
		case Outcome{}.kind():
			p.outcomes = append(p.outcomes, stored.Seq)
		case Memory{}.kind():
			p.memories = append(p.memories, stored.Seq)
		}
	})
	if err == nil && len(logs) > 0 {
		err = errors.Join(l.spareFailures(ctx, logs), l.markWaiting(ctx, logs))
	}
	if err != nil {
		return err
	}
	var spent []uint64
	for key, p := range logs {
		seqs, err := l.spentOf(ctx, key, p, ackFloor)
		if err != nil {
			return err
		}
		spent = append(spent, seqs...)
	}
	return stream.Remove(ctx, l.JetStream, ns.ChatStream(), spent)
}

// spentOf returns the old entries of a conversation that nothing needs.
func (l Log) spentOf(ctx context.Context, key names.Key, p *oldLog, ackFloor uint64) ([]uint64, error) {
	last, base, err := l.lastSpent(ctx, p, ackFloor)
	if err == nil && last >= p.entries[0] {
		last, err = l.finishedThrough(ctx, key, last, ackFloor)
	}
	if err != nil {
		return nil, err
	}
	spent := slices.DeleteFunc(upTo(p.entries, last), func(seq uint64) bool {
		_, isOutcome := slices.BinarySearch(p.outcomes, seq)
		return isOutcome && seq >= base
	})
	switch len(upTo(p.memories, last)) {
	case 0:
		return spent, nil
	case len(spent): // An earlier pass has kept these, and no turn has expired since.
		return nil, nil
	}
	inUse, err := l.memoriesInUse(ctx, key)
	return slices.DeleteFunc(spent, func(seq uint64) bool { return inUse[seq] }), err
}

// spareFailures keeps what a retry needs for as long as its failure is listed.
func (l Log) spareFailures(ctx context.Context, logs map[names.Key]*oldLog) error {
	ns := l.Namespace
	return stream.Scan(ctx, l.JetStream, ns.FailureStream(), jetstream.ConsumerConfig{HeadersOnly: true}, func(stored stream.Stored) error {
		key, failed := ns.FailureOf(stored.Subject)
		if p := logs[key]; p != nil {
			p.outcomes = upTo(p.outcomes, failed-1)
			if len(p.outcomes) == 0 {
				delete(logs, key)
			}
		}
		return nil
	})
}

func (l Log) markWaiting(ctx context.Context, logs map[names.Key]*oldLog) error {
	queue, err := l.Queue(ctx)
	for _, q := range queue {
		if p := logs[q.Key]; p != nil {
			p.waiting = true
		}
	}
	return err
}

// lastSpent returns the last entry that no turn needs if its own is over, or 0, and the first outcome that a history still needs.
func (l Log) lastSpent(ctx context.Context, p *oldLog, ackFloor uint64) (last, base uint64, err error) {
	if len(p.outcomes) == 0 {
		return min(ackFloor, p.entries[len(p.entries)-1]), 0, nil
	}
	base = p.outcomes[len(p.outcomes)-1]
	if base == p.entries[0] {
		return 0, base, nil
	}
	_, entry, err := l.Entry(ctx, base)
	outcome, _ := entry.Body.(Outcome) // If it has been erased, nothing is spent.
	last = min(outcome.Settled(), base-1)
	if i := slices.IndexFunc(outcome.Wait, func(a Ask) bool { return a.ID != "" }); i >= 0 && p.waiting {
		last = min(last, outcome.Wait[i].Seq-1) // Staff must be able to read what they are to answer.
	}
	if outcome.Growth != nil {
		base = outcome.Growth.Base
	}
	return last, base, err
}

// finishedThrough returns last if a conversation's turns are over up to there, and otherwise 0.
func (l Log) finishedThrough(ctx context.Context, key names.Key, last, ackFloor uint64) (uint64, error) {
	counter, _, err := l.Counter(ctx, key) // The conversation may be ahead of the floor.
	if err != nil || counter.Through >= last {
		return last, err
	}
	// Acknowledged input is not finished if it is parked. It then has an alarm, which is removed only once a newer input stands for it.
	parked, err := l.ParkedAlarm(ctx, key)
	if err != nil || parked.Seq > 0 {
		return 0, err
	}
	tail, err := l.Tail(ctx, key)
	if tail > ackFloor {
		return 0, err
	}
	return last, err
}

// upTo returns the sorted seqs up to and including last.
func upTo(seqs []uint64, last uint64) []uint64 {
	i, _ := slices.BinarySearch(seqs, last+1)
	return seqs[:i]
}
