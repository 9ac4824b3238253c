package stream

import (
	"context"
	"errors"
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
	if err := ScanBefore(ctx, js, name, cutoff, func(_ jetstream.Msg, seq uint64) { old = append(old, seq) }); err != nil {
		return err
	}
	return Remove(ctx, js, name, old)
}

var errYoung = errors.New("the old entries are over")

// ScanBefore visits the headers of the entries before cutoff.
func ScanBefore(ctx context.Context, js jetstream.JetStream, name string, cutoff time.Time, visit func(msg jetstream.Msg, seq uint64)) error {
	err := Scan(ctx, js, name, jetstream.ConsumerConfig{HeadersOnly: true}, func(msg jetstream.Msg, meta *jetstream.MsgMetadata) error {
		if !meta.Timestamp.Before(cutoff) {
			return errYoung
		}
		if IsNewer(msg.Headers()) {
			return ErrNewerFormat
		}
		visit(msg, meta.Sequence.Stream)
		return nil
	})
	if errors.Is(err, errYoung) {
		return nil
	}
	return err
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
