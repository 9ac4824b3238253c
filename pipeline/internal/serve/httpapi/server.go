package httpapi

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/kit/fair"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/stream"
)

// bodyTime is how long a whole request may take to arrive.
const bodyTime = 30 * time.Second

type surplus struct{}

// NewServer returns a server on which a client that stalls cannot keep its
// connection. A negative maxConnections is no limit.
func NewServer(h http.Handler, maxConnections int) *http.Server {
	// ReadTimeout ends with the body, so it does not cut off a stream of events or a wait for a reservation.
	server := &http.Server{Handler: h, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: bodyTime, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: limits.Headers}
	if maxConnections >= 0 {
		limitConnections(server, maxConnections)
	}
	return server
}

// limitConnections answers one too many with a 503, where a listener's limit would leave it hanging.
func limitConnections(server *http.Server, limit int) {
	var open atomic.Int64
	server.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		if open.Add(1) > int64(limit) {
			return context.WithValue(ctx, surplus{}, true)
		}
		return ctx
	}
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed || state == http.StateHijacked {
			open.Add(-1)
		}
	}
	next := server.Handler
	server.Handler = handler(func(w http.ResponseWriter, r *http.Request) error {
		if r.Context().Value(surplus{}) != nil {
			w.Header().Set("Connection", "close")
			if r.URL.Path != "/healthz" { // A busy worker is not one to restart.
				return api.NewProblem(http.StatusServiceUnavailable, "this worker has too many connections; try again, or raise TURNGATE_MAX_CONNECTIONS")
			}
		}
		next.ServeHTTP(w, r)
		return nil
	})
}

// errBusy is a problem already, so that it keeps its status on its way up from a body's reader.
var errBusy = api.NewProblem(http.StatusServiceUnavailable, "this worker is taking too many large requests at once; send it again")

// limitBodies makes the large bodies of all requests share the process's budget, until each request has been answered or calls [releaseBody].
func limitBodies(share func() *budget.Share, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, end := budget.Request(r.Context())
		defer end()
		r = r.WithContext(ctx)
		if r.ContentLength >= 0 && r.ContentLength <= limits.SmallBody {
			next.ServeHTTP(w, r)
			return
		}
		body := &budgetedBody{ReadCloser: r.Body, announced: r.ContentLength, share: share(), part: budget.Bodies, control: http.NewResponseController(w), deadline: time.Now().Add(bodyTime)}
		defer body.release()
		budgeted := *r // The server finds out from the original body whether the connection can be used again.
		budgeted.Body = body
		next.ServeHTTP(w, &budgeted)
	}
}

// share returns the bot's share of the budget. A bot that has not started has none, and reads no bodies.
func (a app) share() *budget.Share {
	bot, err := a.Bot()
	if err != nil {
		return nil
	}
	return stream.ShareOf(bot.Log.JetStream)
}

// budgetedBody charges for bytes as they arrive, so that a client cannot take the budget by only announcing them.
type budgetedBody struct {
	io.ReadCloser
	announced int64
	share     *budget.Share
	part      budget.Part
	tickets   []fair.Ticket
	// onFull is set if the body may be large. It is called if a large one finds no room.
	onFull   func() error
	control  *http.ResponseController
	deadline time.Time

	read, charged int64
	ended         bool
}

func (b *budgetedBody) Read(p []byte) (int, error) {
	if b.charged > 0 && !b.ended { // A client that stalls must give its share back soon.
		_ = b.control.SetReadDeadline(time.Now().Add(min(limits.Stall, time.Until(b.deadline)+transferTime(b.read))))
	}
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	b.ended = err != nil
	if err := b.charge(); err != nil {
		return 0, err
	}
	return n, err
}

// charge pays for what has been read. It does so in steps, or a client that sends single bytes would leave a ticket for each.
func (b *budgetedBody) charge() error {
	const step = limits.SmallBody
	if b.part == budget.Bodies && b.onFull != nil && max(b.announced, b.read) > limits.LargeDocument {
		b.release()
		b.part = budget.Arrivals
	}
	due := b.read - limits.SmallBody - b.charged
	if due <= 0 {
		return nil
	}
	due = (due + step - 1) / step * step
	ticket, granted := b.share.TryTake(b.part, int(due))
	switch {
	case granted:
		b.tickets = append(b.tickets, ticket)
		b.charged += due
		return nil
	case b.part == budget.Arrivals:
		return b.onFull()
	}
	return errBusy
}

func (b *budgetedBody) release() {
	for _, ticket := range b.tickets {
		ticket.Release()
	}
	b.tickets, b.charged = nil, 0
}

// releaseBody is for a request that is about to wait for a turn, and keeps nothing of its body meanwhile.
func releaseBody(r *http.Request) {
	if body, budgeted := r.Body.(*budgetedBody); budgeted {
		body.release()
	}
}
