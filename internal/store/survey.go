package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
)

// findings are what one survey learned.
type findings struct {
	consumer jetstream.Consumer
	ackFloor uint64
	free     int64 // bytes, until new input is refused
	disk     disk
	usage    usage
	// position grows with every entry that is stored on disk, and every one that is finished.
	position uint64
	// busy says that messages are pending, or that the position has moved since the survey before.
	busy        bool
	clockOffset time.Duration
	upgraded    time.Time
	obstacle    error
}

// survey finds or creates everything. Only a worker that is starting changes
// what exists, so that two with different settings do not take turns at it.
func (s *Store) survey(ctx context.Context, previous findings, starting bool) (findings, error) {
	conn := s.js.Conn()
	if err := checkServer(s.js); err != nil {
		return findings{}, err
	}
	earlier := conn.LastError()
	found, err := s.inspect(ctx, previous, starting)
	if err != nil {
		return found, explain(err, earlier, conn.LastError())
	}
	if pending := found.consumer.CachedInfo().Config.MaxAckPending; starting && pending > 0 {
		s.logger.Warn("the consumer is capped; when this many messages wait for a reply, later ones wait behind them", "max_ack_pending", pending)
	}
	return found, nil
}

func (s *Store) inspect(ctx context.Context, previous findings, starting bool) (found findings, err error) {
	probing := ctx // The probes have time of their own, so that they do not make a slow survey fail.
	ctx, cancel := context.WithTimeout(ctx, 2*limits.NATSTimeout)
	defer cancel()
	if starting {
		go cancelIfDenied(ctx, cancel, s.js.Conn(), s.js.Conn().LastError())
	}
	account, err := s.accountInfo(ctx, starting)
	if err != nil {
		return found, fmt.Errorf("account: %w", err)
	}
	var streams []*jetstream.StreamInfo
	plans := s.config.streams()
	for _, plan := range plans {
		asked := time.Now()
		info, err := s.provideStream(ctx, plan, account, starting)
		if err != nil {
			return found, fmt.Errorf("stream %s: %w", plan.Name, err)
		}
		if plan.Name == s.config.Namespace.ChatStream() {
			found.clockOffset = clockOffset(previous.clockOffset, asked, info.TimeStamp, time.Now())
			found.upgraded = journal.UpgradedAt(info)
		}
		streams = append(streams, info)
	}
	if found.consumer, err = s.provideConsumer(ctx, starting); err != nil {
		return found, fmt.Errorf("consumer: %w", err)
	}
	progress := found.consumer.CachedInfo()
	found.ackFloor = progress.AckFloor.Stream
	if found.free, found.disk, err = s.config.free(account, streams); err != nil {
		return found, err
	}
	pending := int64(progress.NumAckPending) + int64(progress.NumPending)
	found.usage = s.usageOf(bytesOnDisk(streams), pending)
	found.free -= found.usage.owed
	found.position = found.ackFloor + lastSequences(streams)
	found.busy = pending > 0 || found.position != previous.position
	synced := streams[0].Config.AllowAtomicPublish // Only the chat stream tells, since documents allow batches for commits, whatever they cost.
	for i, info := range streams {
		s.js.Follow(info.Config, plans[i].gather, synced, found.free)
	}

	probing, cancel = context.WithTimeout(probing, 2*limits.NATSTimeout)
	defer cancel()
	err = s.probe(probing, streams, progress)
	if _, ok := errors.AsType[obstacle](err); ok {
		found.obstacle, err = err, nil
	}
	return found, err
}

// accountInfo allows for a leaf node whose link is not up yet. The client takes it for a server without JetStream, since nobody answers.
func (s *Store) accountInfo(ctx context.Context, starting bool) (account *jetstream.AccountInfo, err error) {
	for range backoff.Storage.Tries(ctx) {
		account, err = s.js.AccountInfo(ctx)
		if !errors.Is(err, jetstream.ErrJetStreamNotEnabled) {
			return account, err
		}
		if domain := s.js.Options().Domain; domain != "" {
			return nil, fmt.Errorf("no JetStream answers in the domain %q; check TURNGATE_NATS_DOMAIN, and the leaf node's link", domain)
		}
		if !starting {
			break
		}
	}
	return nil, err
}

func bytesOnDisk(streams []*jetstream.StreamInfo) (bytes int64) {
	for _, info := range streams {
		if info.Config.Storage == jetstream.FileStorage {
			bytes += signed(info.State.Bytes)
		}
	}
	return bytes
}

// lastSequences sums those of the streams that last. Timers and leases are left out, since a leader renews its lease even with no work.
func lastSequences(streams []*jetstream.StreamInfo) (sum uint64) {
	for _, info := range streams[:lastingStreams] {
		sum += info.State.LastSeq
	}
	return sum
}

// free is how many bytes of input the tightest limit has room for. It also returns the disk
// that other namespaces draw on too. The streams are those of [Config.streams].
func (c Config) free(account *jetstream.AccountInfo, streams []*jetstream.StreamInfo) (int64, disk, error) {
	room, shared := int64(math.MaxInt64), disk{size: math.MaxInt64, free: math.MaxInt64}
	for i, plan := range c.streams() {
		info := streams[i]
		replicas := max(info.Config.Replicas, 1)
		allowed, err := allowanceOf(account, replicas)
		if err != nil {
			return 0, shared, err
		}
		own := free(signed(info.State.Bytes), info.Config.MaxBytes)
		if info.Config.Storage == jetstream.MemoryStorage {
			own = min(own, free(allowed.memory.used, allowed.memory.limit))
		} else {
			shared.size = min(shared.size, free(0, allowed.disk.limit), free(0, c.MaxBytes)/int64(replicas))
			shared.free = min(shared.free, free(allowed.disk.used, allowed.disk.limit), free(signed(account.Store), c.MaxBytes)/int64(replicas))
		}
		// A message adds little to the others, so they count only once they are full.
		if plan.holdsText || own <= 0 {
			room = min(room, own)
		}
	}
	return min(room, shared.free), shared, nil
}

// clockOffset moves an offset as little as will put the server's stamp between
// the request and its answer. Clocks that agree keep an offset of zero.
func clockOffset(offset time.Duration, asked, stamped, answered time.Time) time.Duration {
	return min(max(offset, stamped.Sub(answered)), stamped.Sub(asked))
}
