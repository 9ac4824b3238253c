package store

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/kv"
)

// findings are what one survey learned.
type findings struct {
	buckets     *kv.Buckets
	consumer    jetstream.Consumer
	ackFloor    uint64
	free        int64 // bytes, until new input is refused
	clockOffset time.Duration
	obstacle    error
}

// survey finds or creates everything. Only a worker that is starting changes
// what exists, so that two with different settings do not take turns at it.
func (s *Store) survey(ctx context.Context, previous findings, starting bool) (found findings, err error) {
	if err := checkServer(s.js.Conn()); err != nil {
		return found, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*limits.NATSTimeout)
	defer cancel()
	found.free = math.MaxInt64
	for _, config := range s.config.streams() {
		asked := time.Now()
		info, err := s.provideStream(ctx, config, starting)
		if err != nil {
			return found, fmt.Errorf("stream %s: %w", config.Name, err)
		}
		if config.Name == s.config.Namespace.ChatStream() {
			found.clockOffset = clockOffset(previous.clockOffset, asked, info.TimeStamp, time.Now())
		}
		found.free = min(found.free, free(info.State.Bytes, info.Config.MaxBytes))
	}
	if found.buckets, err = kv.Open(ctx, s.js, string(s.config.Namespace), s.config.Replicas); err != nil {
		return found, err
	}
	if found.consumer, err = s.provideConsumer(ctx, starting); err != nil {
		return found, fmt.Errorf("consumer: %w", err)
	}
	found.ackFloor = found.consumer.CachedInfo().AckFloor.Stream
	account, err := s.js.AccountInfo(ctx)
	if err != nil {
		return found, fmt.Errorf("account: %w", err)
	}
	found.free = min(found.free, free(account.Store, account.Limits.MaxStore), free(account.Store, s.config.MaxBytes))
	unfinished := found.consumer.CachedInfo()
	found.free -= (int64(unfinished.NumAckPending) + int64(unfinished.NumPending)) * int64(s.OutcomeBytes())
	return found, nil
}

// free is how much of a limit is left for new input. A limit that is not positive is none.
func free(used uint64, limit int64) int64 {
	if limit <= 0 {
		return math.MaxInt64
	}
	return limit/100*limits.StoragePercent - int64(min(used, math.MaxInt64))
}

// clockOffset moves an offset as little as will put the server's stamp between
// the request and its answer. Clocks that agree keep an offset of zero.
func clockOffset(offset time.Duration, asked, stamped, answered time.Time) time.Duration {
	return min(max(offset, stamped.Sub(answered)), stamped.Sub(asked))
}
