package admin

import (
	"context"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/kv"
)

// This file picks conversations by their counters, which saves reading every log. A counter is exact once a worker has
// finished all of its conversation's input. Until then it is behind, and stays so while a reply waits for another attempt.

// activity is the part of a conversation's state that its counter has.
type activity struct{ pending, paused bool }

func activityOf(c kv.Counter) activity {
	return activity{pending: c.Pending > 0, paused: c.Paused && (c.PausedUntil.IsZero() || time.Now().Before(c.PausedUntil))}
}

// markActive adds the conversations whose activity is wanted. It reads the log of each whose counter is behind, unless
// that is wanted for its pending messages, of which there may be very many.
func (a *Admin) markActive(ctx context.Context, marked keySet, wanted func(activity) bool) error {
	counters := map[names.Key]kv.Counter{}
	if err := a.eachCounter(ctx, func(key names.Key, counter kv.Counter) { counters[key] = counter }); err != nil {
		return err
	}
	lasts, err := a.lastEntries(ctx, nil)
	if err != nil {
		return err
	}
	type reading struct {
		key names.Key
		activity
	}
	var unsure []reading
	for key, last := range lasts {
		counter := counters[key]
		isBehind := counter.HasOpenInput() || !last.routine && last.seq > counter.Through
		if isBehind && !wanted(activity{pending: counter.Pending > 0}) {
			unsure = append(unsure, reading{key: key})
		} else if wanted(activityOf(counter)) {
			marked[key] = true
		}
	}
	err = inParallel(ctx, unsure, func(ctx context.Context, r *reading) error {
		log, err := a.readLedger(ctx, r.key)
		r.pending, r.paused = len(log.Pending) > 0, log.Pause.Holds(time.Now())
		return err
	})
	for _, r := range unsure {
		if wanted(r.activity) {
			marked[r.key] = true
		}
	}
	return err
}

func (a *Admin) eachCounter(ctx context.Context, visit func(names.Key, kv.Counter)) error {
	prefix := a.ns.BucketKey("counters", "")
	config := jetstream.ConsumerConfig{FilterSubject: a.ns.BucketKey("counters", names.Any)}
	return stream.Scan(ctx, a.js, a.ns.BucketStream("counters"), config, func(stored stream.Stored) error {
		visit(names.Key(strings.TrimPrefix(stored.Subject, prefix)), stream.JSONOrZero[kv.Counter](stored.Data))
		return nil
	})
}
