package worker

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/ballot"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/store"
	"github.com/turngate/turngate/internal/window"
	"github.com/turngate/turngate/kv"
)

// ports are what a worker's turns do to NATS. Tests wrap them to put faults in.
type ports struct {
	log       entryLog
	documents decisions
	acks      acknowledger
	counter   func(names.Key) cell[kv.Counter]
	putTimer  func(names.Key, kv.Timer)
	lease     func(names.Key) cell[kv.Lease]
}

// entryLog is the conversations' logs, with their indexes. Package journal describes its methods.
type entryLog interface {
	Read(ctx context.Context, key names.Key, from uint64) (journal.Page, error)
	Get(ctx context.Context, key names.Key, seq uint64) (journal.Entry, error)
	EntryOf(ctx context.Context, key names.Key, seq uint64) (journal.Entry, error)
	Append(ctx context.Context, key names.Key, body journal.Body, after uint64) (uint64, error)
	AddReply(ctx context.Context, key names.Key, id string, reply []byte) error
	AddFailure(ctx context.Context, key names.Key, f journal.Failure) error
	IndexWait(ctx context.Context, key names.Key, wait journal.Wait, asOf uint64) error
	AddAlarm(ctx context.Context, key names.Key, due time.Time) error
	AddRetrying(ctx context.Context, key names.Key, reply uint64) error
	Park(ctx context.Context, key names.Key, p journal.Parked, due time.Time) error
	Unpark(ctx context.Context, key names.Key) error
	RemoveRetrying(ctx context.Context, key names.Key) error
	SetModelStatus(ctx context.Context, status journal.ModelStatus) error
	Learned(ctx context.Context) (window.Learner, error)
	SetLearned(ctx context.Context, learner window.Learner) error
}

// decisions is the documents that turns write. [gate.Gate] describes its methods.
type decisions interface {
	LastDecision(ctx context.Context, conversation string) (uint64, error)
	Decide(ctx context.Context, b ballot.Ballot, c *gate.Commit) (gate.Decision, error)
}

// acknowledger sends answers to the consumer, as a [nats.Conn] does.
type acknowledger interface {
	Publish(subject string, kind []byte) error
	Request(subject string, kind []byte, timeout time.Duration) (*nats.Msg, error)
}

// cell is one key of a bucket. [kv.Cell] describes its methods.
type cell[T kv.Counter | kv.Lease] interface {
	Value() T
	Revision() uint64
	Change(ctx context.Context, change func(T) (T, bool)) (T, error)
}

func portsOf(s *store.Store, reader *journal.Reader, documents decisions) ports {
	buckets := kv.Buckets{JetStream: s.JetStream(), Namespace: s.Namespace()}
	return ports{
		documents: documents,
		log: struct {
			*journal.Reader
			journal.Log
		}{reader, s.Log()},
		acks:     s.JetStream().Conn(),
		counter:  func(key names.Key) cell[kv.Counter] { return buckets.Counter(key) },
		putTimer: buckets.PutTimer,
		lease:    func(key names.Key) cell[kv.Lease] { return buckets.Lease(key) },
	}
}
