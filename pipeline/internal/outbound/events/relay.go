package events

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/metrics"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/pipeline/internal/outbound/webhook"
)

const (
	pullBatch = 256
	// pullTime is within the shortest expiry that turngate asks an account to allow.
	pullTime = time.Second
)

// Relay takes entries from the observer's consumer, and posts their events.
type Relay struct {
	Log      journal.Log
	Observer *webhook.Webhook
	// Timeout bounds one post.
	Timeout time.Duration
	// AckWait is how long the entries that a dead worker held take to be delivered again.
	AckWait time.Duration
	Metrics *metrics.Metrics
	Logger  *slog.Logger
}

// Run relays events until ctx ends, or until it may have missed an entry. Call it again after an error.
func (r Relay) Run(ctx context.Context) error {
	consumer, err := r.Log.OpenObserver(ctx, r.AckWait)
	if err != nil {
		return err
	}
	inherited, position, err := r.inherit(ctx, consumer)
	var bookmarks map[names.Key]uint64
	if err == nil {
		// They are read last, because a relay stores one before it acknowledges the entries that it stands for.
		bookmarks, err = r.Log.Bookmarks(ctx)
	}
	if err != nil {
		handBack(inherited)
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	waiting := newQueues(bookmarks, position.Stream, mostHeld(consumer))
	sender := newSender(r)
	var senders sync.WaitGroup
	defer func() {
		cancel()
		senders.Wait()
		handBack(waiting.all())
	}()
	drain := func(key names.Key) {
		senders.Go(func() { (&drainer{sender: sender, waiting: waiting, key: key}).run(ctx) })
	}
	enqueue := func(p pending) {
		var isFirst, isHeld bool
		if p.key != "" {
			isFirst, isHeld = waiting.push(p)
		}
		if !isHeld {
			_ = p.msg.Ack() // If this is lost, the entry comes again.
		}
		if isFirst {
			drain(p.key)
		}
	}
	for _, p := range inherited {
		enqueue(p)
	}
	for key := range bookmarks {
		drain(key)
	}
	seen := newCursor(position, inherited)
	for err == nil {
		err = r.pull(ctx, consumer, func(p pending, delivery uint64) error {
			isNew, err := seen.advance(p.seq, delivery)
			if isNew {
				enqueue(p)
			} else if err == nil && !waiting.holds(p.seq) {
				_ = p.msg.Ack() // It is done, and its acknowledgement was late or lost.
			}
			return err
		})
	}
	return err
}

// mostHeld is how many entries may be unacknowledged. A consumer with no limit is taken to have NATS's default.
func mostHeld(consumer jetstream.Consumer) int {
	const byDefault = 1000
	return cmp.Or(max(consumer.CachedInfo().Config.MaxAckPending, 0), byDefault)
}

// inherit returns every entry that the consumer has delivered and that nobody has acknowledged, in
// order, and how far the consumer has got. Nothing may be sent before that, because NATS delivers
// what an earlier relay left behind in any order, and perhaps after newer entries.
func (r Relay) inherit(ctx context.Context, consumer jetstream.Consumer) ([]pending, jetstream.SequenceInfo, error) {
	found := map[uint64]pending{}
	for {
		info, err := infoOf(ctx, consumer)
		if err == nil && len(found) >= info.NumAckPending {
			err = r.forgetRemoved(ctx, found)
		}
		entries := slices.SortedFunc(maps.Values(found), func(a, b pending) int { return cmp.Compare(a.seq, b.seq) })
		if err != nil {
			return entries, jetstream.SequenceInfo{}, err
		}
		if len(entries) >= info.NumAckPending {
			return entries, info.Delivered, nil
		}
		err = r.pull(ctx, consumer, func(p pending, _ uint64) error {
			found[p.seq] = p
			return nil
		})
		if err != nil {
			return slices.Collect(maps.Values(found)), jetstream.SequenceInfo{}, err
		}
	}
}

// forgetRemoved drops the entries that have left the stream. The consumer
// no longer counts those, so they could make up for others that are still missing.
func (r Relay) forgetRemoved(ctx context.Context, found map[uint64]pending) error {
	last, err := r.lastStored(ctx)
	if err != nil {
		return err
	}
	for seq := range found {
		stored, err := stream.AskLeader(ctx, r.Log.JetStream, r.Log.Namespace.ChatStream(), stream.Query{Seq: seq})
		if err != nil {
			return err
		}
		if stored.Seq == 0 && seq <= last {
			_ = found[seq].msg.Ack() // A consumer that still counts it would never deliver it again.
			delete(found, seq)
		}
	}
	return nil
}

// lastStored is how far the stream's leader has got. A later entry that it does not have is still on its way.
func (r Relay) lastStored(ctx context.Context) (uint64, error) {
	state, err := stream.State(ctx, r.Log.JetStream, r.Log.Namespace.ChatStream())
	return state.LastSeq, err
}

func infoOf(ctx context.Context, consumer jetstream.Consumer) (*jetstream.ConsumerInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	return consumer.Info(ctx)
}

// pull visits one batch of entries as they come, each with the number of its delivery.
func (r Relay) pull(ctx context.Context, consumer jetstream.Consumer, visit func(p pending, delivery uint64) error) error {
	pulling, cancel := context.WithTimeout(ctx, pullTime)
	defer cancel()
	size := min(pullBatch, cmp.Or(consumer.CachedInfo().Config.MaxRequestBatch, pullBatch))
	batch, err := consumer.Fetch(size, jetstream.FetchContext(pulling))
	if err != nil {
		return err
	}
	for msg := range batch.Messages() {
		meta, err := msg.Metadata()
		if err != nil {
			return err
		}
		p := pending{key: r.Log.ObservedKey(msg.Subject(), msg.Headers()), seq: meta.Sequence.Stream, at: meta.Timestamp, msg: msg}
		p.erasure = msg.Subject() == r.Log.Namespace.Erasures()
		if err := visit(p, meta.Sequence.Consumer); err != nil {
			return err
		}
	}
	if errors.Is(batch.Error(), context.DeadlineExceeded) { // Whatever came too late shows as a gap in the next batch.
		return ctx.Err()
	}
	return cmp.Or(ctx.Err(), batch.Error())
}

// handBack spares the next relay the consumer's AckWait. NATS stores the verdict only if it names a delay.
func handBack(entries []pending) {
	for _, p := range entries {
		_ = p.msg.NakWithDelay(time.Millisecond)
	}
}
