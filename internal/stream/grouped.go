package stream

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// roomForBatches is the free storage that batches need. NATS keeps a batch that
// a storage limit has torn, out of an erase's reach, and finishes it at its next start.
const roomForBatches = 32 * batchBytes

// Grouped is a JetStream client for a server that syncs every write. It gives its small writes to a [Batcher], so that
// they share syncs. If it has joined an embedded server, that is the batcher of the server's process. It is safe for concurrent use.
type Grouped struct {
	jetstream.JetStream
	Batcher *Batcher
	// Requester, unless it is nil, makes [Publish] cheaper for a write that goes by itself.
	Requester *Requester

	lanes sync.Map // of lane, by the first two tokens of their subjects
}

// lane is a stream whose writes are batched, and the longest that they gather after a batch.
type lane struct {
	stream string
	gather time.Duration
}

// Follow starts or stops grouping the writes to a stream. Gather is the longest that they wait for each other after a batch.
// Synced says that the server is slow enough to gain by it. Free is how many bytes the storage has room for.
func (js *Grouped) Follow(config jetstream.StreamConfig, gather time.Duration, synced bool, free int64) {
	gains := synced && config.AllowAtomicPublish && config.Replicas <= 1 // A cluster shares syncs by itself.
	for _, subject := range config.Subjects {
		if gains && free >= roomForBatches {
			js.lanes.Store(prefixOf(subject), lane{stream: config.Name, gather: gather})
		} else {
			js.lanes.Delete(prefixOf(subject))
		}
	}
}

func prefixOf(subject string) string {
	first, rest, _ := strings.Cut(subject, ".")
	second, _, _ := strings.Cut(rest, ".")
	return subject[:min(len(first)+1+len(second), len(subject))]
}

// PublishMsg implements [jetstream.JetStream].
func (js *Grouped) PublishMsg(ctx context.Context, msg *nats.Msg, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	if len(options) > 0 {
		return js.JetStream.PublishMsg(ctx, msg, options...)
	}
	l, grouped := js.laneOf(msg)
	if !grouped {
		return publishOne(ctx, js.JetStream, msg)
	}
	if !js.Batcher.hostsServer() && IsEmbedded(js) {
		// Nobody takes it if the server's process is still starting, or is of an earlier release.
		if ack, err := relay(ctx, js.Conn(), l, msg); !errors.Is(err, nats.ErrNoResponders) {
			return ack, err
		}
	}
	return js.Batcher.publish(ctx, l, msg)
}

// laneOf returns the lane of a write that is to share a sync.
func (js *Grouped) laneOf(msg *nats.Msg) (l lane, grouped bool) {
	found, _ := js.lanes.Load(prefixOf(msg.Subject))
	l, grouped = found.(lane)
	return l, grouped && mayShare(msg)
}

func (js *Grouped) batches(msg *nats.Msg) bool {
	_, grouped := js.laneOf(msg)
	return grouped
}

// mayShare reports whether a write is small, and is neither a probe nor the end of a batch of its own.
func mayShare(msg *nats.Msg) bool {
	return msg.Header.Get(jetstream.MsgRollup) == "" && msg.Header.Get(batchIDHeader) == "" && msg.Size() <= largestInBatch
}
