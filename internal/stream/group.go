package stream

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
)

const (
	// A batch costs the server about as much as fewestInBatch single writes. It takes up to 1,000.
	fewestInBatch, mostInBatch = 24, 500
	// largestInBatch keeps a batch's size, and so the time that it takes, small.
	largestInBatch = 32 << 10
	// roomForBatches is the free storage that batches need. NATS keeps a batch that
	// a storage limit has torn, out of an erase's reach, and finishes it at its next start.
	roomForBatches = 2 * mostInBatch * largestInBatch
	// The disk is crowded if the busiest stream needs batches, and has had no rest for crowdedAfter.
	crowdedAfter = 100 * time.Millisecond
	// While the disk is crowded, writes gather this long before each round. A moment is enough for the busiest stream, whose
	// writers are waiting to send their next. The other streams wait longer, or their single writes would take up the disk.
	busiestGathers, othersGather = 2 * time.Millisecond, 80 * time.Millisecond
)

// Grouped is a JetStream client for a server that syncs every write. The writes to a stream that queue up behind
// others go as one atomic batch, and so share one sync. A lone write waits for nothing. It is safe for concurrent use.
type Grouped struct {
	jetstream.JetStream
	// Busiest is the name of the stream that takes the most writes.
	Busiest string

	groups  sync.Map                  // of *group, by the first two tokens of their stream's subjects
	crowded atomic.Pointer[time.Time] // when the disk was last crowded
}

// Follow starts or stops grouping the writes to a stream. Its allow_atomic says that the server is slow enough to gain by it.
// Free is how many bytes the storage has room for.
func (js *Grouped) Follow(config jetstream.StreamConfig, free int64) {
	gains := config.AllowAtomicPublish && config.Replicas <= 1 // A cluster shares syncs by itself.
	if prefix := prefixOf(config.Subjects[0]); gains && free >= roomForBatches {
		js.groups.LoadOrStore(prefix, &group{all: js, busiest: config.Name == js.Busiest})
	} else {
		js.groups.Delete(prefix)
	}
}

func prefixOf(subject string) string {
	first, rest, _ := strings.Cut(subject, ".")
	second, _, _ := strings.Cut(rest, ".")
	return subject[:min(len(first)+1+len(second), len(subject))]
}

// PublishMsg implements [jetstream.JetStream].
func (js *Grouped) PublishMsg(ctx context.Context, msg *nats.Msg, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	found, _ := js.groups.Load(prefixOf(msg.Subject))
	g, grouped := found.(*group)
	if isProbe := msg.Header.Get(jetstream.MsgRollup) != ""; !grouped || isProbe || len(options) > 0 || msg.Size() > largestInBatch {
		return js.JetStream.PublishMsg(ctx, msg, options...)
	}
	write := &queued{ctx: ctx, msg: msg, done: make(chan published, 1)}
	g.add(write)
	select {
	case result := <-write.done:
		return result.ack, result.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// group is the writes to one stream. They go in rounds, one round at a time.
type group struct {
	all     *Grouped
	busiest bool

	mu      sync.Mutex
	queue   []*queued
	sending bool
}

type queued struct {
	ctx  context.Context
	msg  *nats.Msg
	done chan published
}

type published struct {
	ack *jetstream.PubAck
	err error
}

func (g *group) add(write *queued) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.queue = append(g.queue, write)
	if !g.sending {
		g.sending = true
		go g.sendRounds()
	}
}

func (g *group) sendRounds() {
	for began := time.Now(); ; {
		time.Sleep(g.gatherTime())
		g.mu.Lock()
		var round []*queued
		round, g.queue = roundOf(g.queue)
		g.sending = len(round) > 0
		g.mu.Unlock()
		if len(round) == 0 {
			return
		}
		g.send(round)
		if g.busiest && len(round) >= fewestInBatch && time.Since(began) > crowdedAfter {
			g.all.crowded.Store(new(time.Now()))
		}
	}
}

func (g *group) gatherTime() time.Duration {
	switch crowded := g.all.crowded.Load(); {
	case crowded == nil || time.Since(*crowded) > othersGather:
		return 0
	case g.busiest:
		return busiestGathers
	}
	return othersGather
}

// roundOf takes the writes that are still wanted, one for each subject. A condition cannot follow a write of its own batch.
func roundOf(queue []*queued) (batch, rest []*queued) {
	subjects := map[string]bool{}
	for _, write := range queue {
		switch {
		case write.ctx.Err() != nil:
		case subjects[write.msg.Subject] || len(batch) == mostInBatch:
			rest = append(rest, write)
		default:
			subjects[write.msg.Subject] = true
			batch = append(batch, write)
		}
	}
	return batch, rest
}

// send falls back on single writes if a batch is refused. One condition that fails, or one repeated id, refuses it all.
func (g *group) send(writes []*queued) {
	if len(writes) >= fewestInBatch {
		if last, err := g.sendBatch(writes); ErrorCode(err) == 0 {
			for i, write := range writes {
				result := published{err: err}
				if err == nil {
					result.ack = &jetstream.PubAck{Stream: last.Stream, Sequence: last.Sequence - uint64(len(writes)-1-i)}
				}
				write.done <- result
			}
			return
		}
	}
	var singles sync.WaitGroup
	for _, write := range writes {
		singles.Go(func() {
			ack, err := g.all.JetStream.PublishMsg(write.ctx, write.msg)
			write.done <- published{ack, err}
		})
	}
	singles.Wait()
}

func (g *group) sendBatch(writes []*queued) (*jetstream.PubAck, error) {
	msgs := make([]*nats.Msg, len(writes))
	for i, write := range writes {
		msgs[i] = write.msg
	}
	ctx, cancel := context.WithTimeout(context.Background(), limits.NATSTimeout)
	defer cancel()
	return PublishBatch(ctx, g.all.JetStream, msgs)
}
