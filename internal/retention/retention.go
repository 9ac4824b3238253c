// Package retention removes what is finished and old.
//
// It keeps each subject as it stood at the cutoff: a conversation's last
// finished outcome and all that follows its input, and the version of a document
// that was current. So nothing pending, undelivered or newest is removed, however old.
package retention

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/store"
	"github.com/turngate/turngate/kv"
)

// removers is few, so that a sweep leaves NATS to the turns.
const removers = 4

// Sweeper applies one retention period to a namespace. Any number may run, since a sweep can be repeated.
type Sweeper struct {
	Store  *store.Store
	Keep   time.Duration
	Logger *slog.Logger
}

// Run sweeps now and then until ctx ends. A lease that lasts a round spares the other workers.
func (s Sweeper) Run(ctx context.Context) {
	every, self := min(max(s.Keep/10, time.Second), limits.LeaseTTL), names.NewWorker()
	lease := s.Store.Buckets().Lease(names.Sweeper)
	for wait := min(every, time.Minute); ; wait = every {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
		held, err := lease.Change(ctx, func(l kv.Lease) (kv.Lease, bool) { return l.Take(self, s.Store.Now(), every) })
		if err == nil && held.Holder == self {
			err = s.Sweep(ctx, s.Store.Now().Add(-s.Keep))
		}
		if err != nil && ctx.Err() == nil {
			s.Logger.Warn("a sweep for old entries failed; the next one will try again", "error", err)
		}
	}
}

// Sweep removes what was finished with before cutoff.
func (s Sweeper) Sweep(ctx context.Context, cutoff time.Time) error {
	ns := s.Store.Namespace()
	return errors.Join(
		s.truncate(ctx, ns.ReplyStream(), cutoff), s.truncate(ctx, ns.FailureStream(), cutoff),
		s.sweepConversations(ctx, cutoff), s.sweepDocuments(ctx, cutoff),
	)
}

// truncate is for a stream whose entries nothing else depends on.
func (s Sweeper) truncate(ctx context.Context, name string, cutoff time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	stream, err := s.Store.JetStream().Stream(ctx, name)
	if err != nil {
		return err
	}
	state := stream.CachedInfo().State
	if state.Msgs == 0 || !state.FirstTime.Before(cutoff) {
		return nil
	}
	// Without a filter, NATS finds nothing if the entry at the cutoff has been erased.
	young, err := journal.AskLeader(ctx, s.Store.JetStream().Conn(), name, journal.Query{Since: cutoff, NextFor: ">"})
	if err != nil {
		return err
	}
	if young.Seq == 0 {
		young.Seq = state.LastSeq + 1
	}
	return stream.Purge(ctx, jetstream.WithPurgeSequence(young.Seq))
}

var errYoung = errors.New("the old entries are over")

// scanOld visits the headers of the entries before cutoff.
func (s Sweeper) scanOld(ctx context.Context, stream string, cutoff time.Time, visit func(msg jetstream.Msg, seq uint64)) error {
	err := journal.Scan(ctx, s.Store.JetStream(), stream, jetstream.ConsumerConfig{HeadersOnly: true}, func(msg jetstream.Msg, meta *jetstream.MsgMetadata) error {
		if !meta.Timestamp.Before(cutoff) {
			return errYoung
		}
		if journal.IsNewer(msg.Headers()) {
			return journal.ErrNewerFormat
		}
		visit(msg, meta.Sequence.Stream)
		return nil
	})
	if errors.Is(err, errYoung) {
		return nil
	}
	return err
}

// remove deletes one entry at a time. A purge of a subject would load every
// block that has it, the newest too, and hold the stream's lock meanwhile.
func (s Sweeper) remove(ctx context.Context, name string, seqs []uint64) error {
	if len(seqs) == 0 {
		return nil
	}
	slices.Sort(seqs)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(removers)
	for _, seq := range seqs {
		if ctx.Err() == nil {
			group.Go(func() error { return journal.Remove(ctx, s.Store.JetStream().Conn(), name, seq) })
		}
	}
	s.Logger.Debug("removing old entries", "stream", name, "entries", len(seqs))
	return group.Wait()
}

// upTo returns those of seqs, which are in order, that are last or earlier.
func upTo(seqs []uint64, last uint64) []uint64 {
	i, _ := slices.BinarySearch(seqs, last+1)
	return seqs[:i]
}
