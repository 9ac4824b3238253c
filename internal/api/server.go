package api

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/turngate/turngate/internal/problem"
)

type surplus struct{}

// LimitConnections has a server answer one too many with a 503, where a
// listener's limit would leave it hanging. A negative limit is none.
func LimitConnections(server *http.Server, limit int) {
	if limit < 0 {
		return
	}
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
				return problem.New(http.StatusServiceUnavailable, "this worker has too many connections; try again, or raise TURNGATE_MAX_CONNECTIONS")
			}
		}
		next.ServeHTTP(w, r)
		return nil
	})
}
