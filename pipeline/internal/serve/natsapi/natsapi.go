// Package natsapi serves operations as a NATS service, so that `nats request`
// and `nats micro` work. All workers of a namespace share the requests.
package natsapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/tracing"
	"github.com/turngate/turngate/pipeline/internal/serve/ops"
)

// defaultWait is under the five seconds that `nats request` waits. The service
// cannot see a requester give up, and would grant it a reservation that nobody uses.
const defaultWait = 4 * time.Second

// Service is a running service.
type Service struct {
	micro  micro.Service
	caller api.Caller
	stop   context.CancelFunc
	slots  chan struct{}
	share  *budget.Share

	mu      sync.Mutex
	stopped bool
	calls   sync.WaitGroup
}

// Start returns once the server has the subscriptions.
func Start(ctx context.Context, conn *nats.Conn, namespace names.Namespace, share *budget.Share, caller api.Caller) (*Service, error) {
	service, err := micro.AddService(conn, micro.Config{Name: string(namespace), Version: "1.0.0", Description: "Conversations, and the documents that agents share"})
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &Service{micro: service, caller: caller, stop: stop, slots: make(chan struct{}, limits.ServiceCalls), share: share}
	for _, spec := range api.All {
		handler := micro.HandlerFunc(func(request micro.Request) { s.dispatch(ctx, conn, spec, request) })
		err = errors.Join(err, service.AddEndpoint(spec.Group+"_"+spec.Name, handler,
			micro.WithEndpointSubject(namespace.Operation(spec.Group, spec.Name)), micro.WithEndpointMetadata(map[string]string{"description": spec.Description})))
	}
	_ = conn.FlushTimeout(limits.NATSTimeout) // A reconnect sends the subscriptions again.
	return s, err
}

// dispatch gives each request a goroutine, or one that waits for a reservation would hold up the rest.
func (s *Service) dispatch(ctx context.Context, conn *nats.Conn, spec api.Spec, request micro.Request) {
	headers, replyTo := request.Headers(), request.Reply()
	call := api.Call{Group: spec.Group, Operation: spec.Name, Body: request.Data(), Agent: headers.Get(api.AgentHeader), Wait: defaultWait}
	ctx = tracing.Continue(ctx, headers)
	body, fits := s.share.TryTake(budget.Bodies, len(call.Body)-limits.SmallBody)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped || len(s.slots) == cap(s.slots) || !fits {
		body.Release()
		respond(conn, spec, replyTo, nil, nil, api.NewProblem(http.StatusServiceUnavailable, "this worker is busy or stopping, and did nothing; try again"))
		return
	}
	s.slots <- struct{}{}
	s.calls.Go(func() {
		defer func() { <-s.slots }()
		defer body.Release()
		ctx, end := budget.Request(ctx)
		defer end()
		ignored := spec.Shape.Ignored(call.Body)
		if err := checkWrite(spec, headers, call.Body, ignored); err != nil {
			respond(conn, spec, replyTo, nil, ignored, err)
			return
		}
		answer, err := s.caller(ctx, call)
		respond(conn, spec, replyTo, answer, ignored, err)
	})
}

// checkWrite refuses a write with a part that must not be ignored. Here all safeguards belong in the JSON.
func checkWrite(spec api.Spec, headers micro.Headers, body []byte, ignored []string) error {
	if !spec.Writes() {
		return nil
	}
	if names := ops.SafeguardHeaders(headers); len(names) > 0 {
		safeguard, _ := ops.SafeguardNamed(names[0])
		return safeguard.RefuseOutside(spec, fmt.Sprintf("the header %q", names[0]))
	}
	if len(ignored) == 0 {
		return nil
	}
	return ops.CheckFields(spec.Shape, body)
}

// respond does not use the request's own methods, which race with micro once its handler has returned.
func respond(conn *nats.Conn, spec api.Spec, to string, answer []byte, ignored []string, err error) {
	msg := &nats.Msg{Subject: to}
	room := int(conn.MaxPayload())
	if err == nil {
		msg.Data, err = fitAnswer(spec, ops.NamingIgnored(answer, ignored), room)
	}
	if err != nil {
		p := api.ProblemOf(err)
		msg.Header = nats.Header{micro.ErrorHeader: {p.Title}, micro.ErrorCodeHeader: {strconv.Itoa(p.Status)}}
		msg.Data = fitProblem(*p, ignored, room-msg.Size())
	}
	_ = conn.PublishMsg(msg) // The requester times out.
}

// Close stops taking requests, and waits for those under way.
func (s *Service) Close() {
	_ = s.micro.Stop() // It fails only if the connection has gone first.
	s.mu.Lock()
	s.stopped = true
	s.mu.Unlock()
	defer time.AfterFunc(limits.NATSTimeout/2, s.stop).Stop()
	s.calls.Wait()
	s.stop()
}
