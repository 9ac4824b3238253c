package httpapi

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/limits"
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
