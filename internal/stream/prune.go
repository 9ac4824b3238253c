package stream

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// removers is few, so that pruning leaves NATS to the turns.
const removers = 4

// Truncate removes all before cutoff, from a stream whose entries nothing else depends on. It does not purge
// up to a sequence: NATS would then rewrite a block from its cache, with entries that were overwritten on disk.
func Truncate(ctx context.Context, js jetstream.JetStream, name string, cutoff time.Time) error {
	var old []uint64
	if err := ScanBefore(ctx, js, name, cutoff, func(entry Stored) { old = append(old, entry.Seq) }); err != nil {
		return err
	}
	return Remove(ctx, js, name, old)
}

// ScanBefore visits the entries before cutoff, without their data.
func ScanBefore(ctx context.Context, js jetstream.JetStream, name string, cutoff time.Time, visit func(Stored)) error {
	old, err := countBefore(ctx, js, name, cutoff)
	if err != nil || old == 0 {
		return err
	}
	// NATS reads an entry whole even to show its header. So the pulls are of equal size, and the last ends just past the cutoff.
	pulls := old/scanBatch + 1
	return unlessEnough(scan(ctx, js, name, jetstream.ConsumerConfig{HeadersOnly: true}, old/pulls+1, func(entry Stored) error {
		if !entry.Time.Before(cutoff) {
			return ErrEnough
		}
		if IsNewer(entry.Header) {
			return ErrNewerFormat
		}
		visit(entry)
		return nil
	}))
}

// countBefore returns about how many entries are before cutoff. It returns 0 only if there are none.
func countBefore(ctx context.Context, js jetstream.JetStream, name string, cutoff time.Time) (int, error) {
	state, err := State(ctx, js, name)
	if err != nil || state.Msgs == 0 || !state.FirstTime.Before(cutoff) {
		return 0, err
	}
	later, err := createScanner(ctx, js, name, jetstream.ConsumerConfig{DeliverPolicy: jetstream.DeliverByStartTimePolicy, OptStartTime: &cutoff})
	if err != nil {
		return 0, err
	}
	defer deleteScanner(ctx, js, later.CachedInfo())
	return max(int(state.Msgs)-int(later.CachedInfo().NumPending), 1), nil
}

// Remove deletes those of the entries that are still there, one at a time. A purge of a
// subject would load every block that has it, the newest too, and hold the stream's lock meanwhile.
func Remove(ctx context.Context, js jetstream.JetStream, name string, seqs []uint64) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(removers)
	for _, seq := range slices.Sorted(slices.Values(seqs)) {
		if ctx.Err() == nil {
			group.Go(func() error { return removeOne(ctx, js, name, seq, false) })
		}
	}
	return group.Wait()
}

func removeOne(ctx context.Context, js jetstream.JetStream, stream string, seq uint64, overwrite bool) error {
	_, err := ask(ctx, js, "STREAM.MSG.DELETE."+stream, fmt.Appendf(nil, `{"seq":%d,"no_erase":%t}`, seq, !overwrite))
	if err != nil {
		if found, lookErr := AskLeader(ctx, js, stream, Query{Seq: seq}); lookErr == nil && found.Seq == 0 {
			return nil // NATS has no one code for that.
		}
	}
	return err
}
