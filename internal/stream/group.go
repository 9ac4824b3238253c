package stream

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
)

const (
	// A batch costs the server about as much as so many single writes, by where it is staged.
	fewestInMemory, fewestOnDisk = 4, 16
	// largestInBatch and batchBytes keep a batch's size, and so the time that it takes, small.
	largestInBatch, batchBytes = 32 << 10, 1 << 20
	// busyBatch is how long a batch takes on a busy server. After a quicker one, writes gather for that much less.
	busyBatch = 3 * time.Millisecond
)

// Stager has the server collect a batch in memory, which makes it much cheaper, and reports whether it will.
// Call release once NATS has answered the batch.
type Stager func(stream, batch string) (release func(), staged bool)

// Batcher sends the writes to a stream that queue up behind others as one atomic batch, so that
// they share one sync. A lone write waits for nothing. It is safe for concurrent use.
type Batcher struct {
	// JetStream must be on the connection that the batcher's own process reads with.
	// A worker learns from that connection whether NATS has restarted before a write.
	JetStream jetstream.JetStream
	// StageInMemory is nil unless the server runs in this process.
	StageInMemory Stager

	groups sync.Map // of *group, by lane
}

func (b *Batcher) hostsServer() bool { return b.StageInMemory != nil }

func (b *Batcher) groupOf(l lane) *group {
	found, known := b.groups.Load(l)
	if !known {
		found, _ = b.groups.LoadOrStore(l, &group{batcher: b, lane: l})
	}
	g, _ := found.(*group)
	return g
}

func (b *Batcher) publish(ctx context.Context, l lane, msg *nats.Msg) (*jetstream.PubAck, error) {
	done := make(chan published, 1)
	g := b.groupOf(l)
	if isAlone := g.join(&queued{ctx: ctx, msg: msg, finish: func(result published) { done <- result }}); isAlone {
		defer g.passOn()
		return publishOne(ctx, b.JetStream, msg)
	}
	select {
	case result := <-done:
		return result.ack, result.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// group is the writes to one stream. They go in rounds, one round at a time.
type group struct {
	lane
	batcher *Batcher

	mu      sync.Mutex
	queue   []*queued
	sending bool
	// gathered, unless it is nil, is closed once the queue has the expected length.
	gathered chan struct{}
	expected int
}

type queued struct {
	ctx context.Context
	msg *nats.Msg
	// finish takes the result. It is not called if ctx ends before the write is sent.
	finish func(published)
}

type published struct {
	ack *jetstream.PubAck
	err error
}

// join queues a write, unless no other is under way. Then it is a round by itself, which the caller sends.
func (g *group) join(write *queued) (isAlone bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.sending {
		g.queue = append(g.queue, write)
		if g.gathered != nil && len(g.queue) >= g.expected {
			close(g.gathered)
			g.gathered = nil
		}
		return false
	}
	g.sending = true
	return true
}

// passOn ends a lone write's round, and starts the rounds of those that have queued up behind it.
func (g *group) passOn() {
	if round := g.nextRound(); len(round) > 0 {
		go g.sendRounds(round)
	}
}

// sendRounds waits a moment after each batch, until its writers have sent their next.
// A batch costs much the same at any size, so one that is full is cheaper than two that take turns.
func (g *group) sendRounds(round []*queued) {
	for ; len(round) > 0; round = g.nextRound() {
		began := time.Now()
		results, refusal := g.sendBatch(round)
		if ErrorCode(refusal) == jetstream.JSErrCodeStreamWrongLastSequence {
			round = g.withoutStale(round)
			results, _ = g.sendBatch(round)
		}
		if results == nil {
			g.sendSingly(round)
			continue
		}
		gathered := g.expect(len(round))
		for i, write := range round {
			write.finish(results[i])
		}
		select {
		case <-gathered:
		case <-time.After(g.gather * min(time.Since(began), busyBatch) / busyBatch):
		}
	}
}

// expect returns a channel that is closed once so many more writes have queued up.
func (g *group) expect(more int) <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.gathered = make(chan struct{})
	g.expected = len(g.queue) + more
	return g.gathered
}

func (g *group) nextRound() (round []*queued) {
	g.mu.Lock()
	defer g.mu.Unlock()
	round, g.queue = roundOf(g.queue)
	g.sending = len(round) > 0
	return round
}

// roundOf takes the writes that are still wanted, one for each subject. A condition cannot follow a write of its own batch.
// So the refusals of a contended document go one at a time, and a write that can land waits behind at most one of them.
func roundOf(queue []*queued) (round, rest []*queued) {
	subjects := make(map[string]bool, len(queue))
	size := 0
	for _, write := range queue {
		switch {
		case write.ctx.Err() != nil:
		case subjects[write.msg.Subject] || len(round) == MostInBatch/2 || size > batchBytes:
			rest = append(rest, write)
		default:
			subjects[write.msg.Subject] = true
			size += write.msg.Size()
			round = append(round, write)
		}
	}
	return round, rest
}

func (g *group) sendSingly(writes []*queued) {
	var singles sync.WaitGroup
	for _, write := range writes {
		singles.Go(func() {
			ack, err := publishOne(write.ctx, g.batcher.JetStream, write.msg)
			write.finish(published{ack, err})
		})
	}
	singles.Wait()
}

// withoutStale finishes the writes whose conditions fail, and returns the others. NATS
// does not say which of a batch's has failed, and sending all singly would take a sync for each.
func (g *group) withoutStale(writes []*queued) []*queued {
	kept := slices.Clone(writes)
	var probes sync.WaitGroup
	for i, write := range writes {
		if write.msg.Header.Get(jetstream.ExpectedLastSubjSeqHeader) == "" {
			continue
		}
		probes.Go(func() {
			_, err := publishOne(write.ctx, g.batcher.JetStream, probeOf(write.msg.Subject, write.msg.Header))
			if ErrorCode(err) == jetstream.JSErrCodeStreamWrongLastSequence {
				write.finish(published{err: err})
				kept[i] = nil
			}
		})
	}
	probes.Wait()
	return slices.DeleteFunc(kept, func(write *queued) bool { return write == nil })
}

// sendBatch returns each write's result, or nil if it has stored nothing because they are too few
// or NATS has refused the batch. One condition that fails, or one repeated id, refuses it all.
func (g *group) sendBatch(writes []*queued) (_ []published, refusal error) {
	if len(writes) < fewestInMemory {
		return nil, nil
	}
	id := sharedSync + newBatchID()
	if release, staged := g.stage(id); staged {
		defer func() { go release() }()
	} else if len(writes) < fewestOnDisk {
		return nil, nil
	}
	msgs := make([]*nats.Msg, len(writes))
	for i, write := range writes {
		msgs[i] = write.msg
	}
	ctx, cancel := context.WithTimeout(context.Background(), limits.NATSTimeout)
	defer cancel()
	last, err := publishBatch(ctx, g.batcher.JetStream, id, msgs)
	if ErrorCode(err) != 0 {
		return nil, err
	}
	results := make([]published, len(writes))
	for i := range results {
		results[i].err = err
		if err == nil {
			results[i].ack = &jetstream.PubAck{Stream: last.Stream, Sequence: last.Sequence - uint64(len(writes)-1-i)}
		}
	}
	return results, nil
}

func (g *group) stage(batch string) (release func(), staged bool) {
	if !g.batcher.hostsServer() {
		return nil, false
	}
	return g.batcher.StageInMemory(g.stream, batch)
}
