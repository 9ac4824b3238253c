package pipeline

import (
	"context"
	"encoding/base64"
	"errors"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/feed"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/metrics"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/ops"
	"github.com/turngate/turngate/responder"
)

var (
	errStarting = errors.New("turngate is still waiting for NATS; try again")
	errStopping = errors.New("turngate is stopping; use another worker")
)

// service is what the API calls. It exists before the storage does, so that
// the HTTP listener can answer while start-up waits for NATS.
type service struct {
	started   chan struct{} // closed once the fields below are set
	closing   chan struct{}
	metrics   *metrics.Metrics
	storage   *storage
	writer    journal.Writer
	backend   ops.Backend
	admission *admission
}

func newService() *service {
	return &service{started: make(chan struct{}), closing: make(chan struct{}), metrics: metrics.New()}
}

func (s *service) start(storage *storage, c Config) error {
	js := storage.JetStream()
	producer, producerErr := ingest.NewProducer(js, c.Namespace)
	operator, adminErr := admin.New(js, c.Namespace)
	documents, gateErr := gate.New(js, gate.Config{Namespace: c.Namespace, Ungated: trimmed(c.DocsUngated), Now: storage.Now, Admit: s.admit, Observe: s.countWrite})
	if err := errors.Join(producerErr, adminErr, gateErr); err != nil {
		return err
	}
	s.storage, s.admission = storage, newAdmission(storage.Store, c)
	s.backend = ops.Backend{Gate: documents, Admin: operator, Producer: producer, Send: s.Send, Edit: s.edit, Typing: s.typing, Pace: s.admission.pace}
	s.writer = journal.Writer{JetStream: js, Namespace: storage.Namespace()}
	s.backend.Claim = func(ctx context.Context, draft, note string) error {
		ctx, cancel := context.WithTimeout(ctx, c.MaxWait+2*limits.NATSTimeout) // It may wait for a window.
		defer cancel()
		return responder.ClaimWithNote(ctx, storage.conn, c.Namespace, draft, note)
	}
	close(s.started)
	s.metrics.Watch(s.Ready, s.state)
	return nil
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
	if err := s.admitMessage(ctx, conversation, m); err != nil {
		return ingest.Ack{}, err
	}
	ack, err := s.backend.Producer.Send(ctx, conversation, m)
	if err == nil {
		size := len(m.Text) + len(m.Metadata)
		for _, a := range m.Attachments {
			size += base64.StdEncoding.EncodedLen(len(a.Data))
		}
		s.stored(size, ack.Duplicate)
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
	return s.backend.Gate, nil
}

func (s *service) Call(ctx context.Context, call ops.Call) ([]byte, error) {
	if err := s.await(); err != nil {
		return nil, err
	}
	if call.Operation != ops.Reserve.Name {
		return ops.Serve(ctx, s.backend, call)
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
	answer, err := ops.Serve(ctx, s.backend, call)
	if errors.Is(err, context.Canceled) {
		err = errStopping
	}
	return answer, err
}
