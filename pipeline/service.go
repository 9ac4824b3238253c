package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/feed"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/ops"
)

var (
	errStarting = errors.New("turngate is still waiting for NATS; try again")
	errStopping = errors.New("turngate is stopping; use another worker")
)

// service is what the API calls. It exists before the storage does, so that
// the HTTP listener can answer while start-up waits for NATS.
type service struct {
	started  chan struct{} // closed once the fields below are set
	closing  chan struct{}
	storage  *storage
	producer *ingest.Producer
	gate     *gate.Gate
}

func newService() *service {
	return &service{started: make(chan struct{}), closing: make(chan struct{})}
}

func (s *service) start(storage *storage, c Config) (err error) {
	s.storage = storage
	if s.producer, err = ingest.NewProducer(storage.JetStream(), c.Namespace); err != nil {
		return err
	}
	s.gate, err = gate.New(storage.JetStream(), gate.Config{Namespace: c.Namespace, Ungated: c.ungated(), Now: storage.Now, Admit: s.admit})
	if err == nil {
		close(s.started)
	}
	return err
}

func (s *service) admit(bytes int) error {
	err := s.storage.HasRoom()
	if err == nil {
		s.storage.Spend(bytes)
	}
	return err
}

// await lets a request that comes a moment early succeed.
func (s *service) await() error {
	select {
	case <-s.started:
		return nil
	default:
	}
	select {
	case <-s.started:
		return nil
	case <-time.After(limits.NATSTimeout / 2):
		return errStarting
	}
}

func (s *service) Ready() error {
	select {
	case <-s.closing:
		return errStopping
	default:
	}
	select {
	case <-s.started:
		return s.storage.Ready()
	default:
		return errStarting
	}
}

func (s *service) Send(ctx context.Context, conversation string, m ingest.Message) (ingest.Ack, error) {
	err := s.await()
	if err == nil {
		err = s.storage.HasRoom()
	}
	if err != nil {
		return ingest.Ack{}, fmt.Errorf("%w: %w", ingest.ErrUnavailable, err)
	}
	ack, err := s.producer.Send(ctx, conversation, m)
	if err == nil && !ack.Duplicate {
		s.storage.Spend(len(m.Text) + limits.OutcomeRoom)
	}
	return ack, err
}

func (s *service) Watch(ctx context.Context, key names.Key) (<-chan feed.Event, error) {
	if err := s.await(); err != nil {
		return nil, err
	}
	return feed.Feed{Conn: s.storage.conn, Namespace: s.storage.Namespace()}.Watch(ctx, key)
}

func (s *service) Gate() (*gate.Gate, error) {
	if err := s.await(); err != nil {
		return nil, err
	}
	return s.gate, nil
}

func (s *service) Call(ctx context.Context, call ops.Call) ([]byte, error) {
	if err := s.await(); err != nil {
		return nil, err
	}
	if call.Operation != ops.Reserve.Name {
		return ops.Serve(ctx, s.gate, call)
	}
	// A waiter would hold up a shutdown, and then be cut off without leaving its queue.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-s.closing:
			cancel()
		case <-ctx.Done():
		}
	}()
	answer, err := ops.Serve(ctx, s.gate, call)
	if errors.Is(err, context.Canceled) {
		err = errStopping
	}
	return answer, err
}
