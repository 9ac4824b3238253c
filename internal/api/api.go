// Package api is the HTTP interface. Every error is an RFC 9457 problem
// document that says what to do next.
package api

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"io"
	"net/http"
	"strings"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/feed"
	"github.com/turngate/turngate/internal/names"
)

// Service is what the routes call.
type Service interface {
	Ready() error
	Send(ctx context.Context, conversation string, m ingest.Message) (ingest.Ack, error)
	Watch(ctx context.Context, key names.Key) (<-chan feed.Event, error)
}

// Config is what a handler needs.
type Config struct {
	Service Service
	Metrics http.Handler
	Token   string // empty: none is asked for
	// Closing ends the event streams, which would otherwise hold up a shutdown.
	Closing <-chan struct{}
}

type api struct{ Config }

// New returns the handler of all routes.
func New(config Config) http.Handler {
	a := api{config}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", healthy)
	mux.HandleFunc("GET /readyz", a.ready)
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /metrics":                         a.Metrics.ServeHTTP,
		"POST /v1/conversations/{id}/messages": a.postMessage,
		"GET /v1/conversations/{id}/events":    a.streamEvents,
	} {
		mux.Handle(pattern, a.guard(handler))
	}
	mux.Handle(anyPath, unrouted(mux))
	return mux
}

func healthy(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }

func (a api) ready(w http.ResponseWriter, r *http.Request) {
	if err := a.Service.Ready(); err != nil {
		refuse(w, http.StatusServiceUnavailable, err.Error())
		return
	}
	healthy(w, r)
}

func (a api) guard(next http.Handler) http.Handler {
	if a.Token == "" {
		return next
	}
	want := sha256.Sum256([]byte(a.Token)) // Comparing digests hides the token's length too.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(token))
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, "the token is missing or wrong; send the server's TURNGATE_TOKEN as Authorization: Bearer <token>")
			return
		}
		next.ServeHTTP(w, r)
	})
}

const anyPath = "/"

// unrouted stands in for the mux's own 404 and 405, which are plain text.
func unrouted(mux *http.ServeMux) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			probe := *r
			probe.Method = method
			if _, pattern := mux.Handler(&probe); pattern != anyPath {
				allowed = append(allowed, method)
			}
		}
		if len(allowed) == 0 {
			refuse(w, http.StatusNotFound, "there is no such route; messages go to POST /v1/conversations/{id}/messages, with the id percent-encoded")
			return
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		refuse(w, http.StatusMethodNotAllowed, "this route does not take that method; use "+strings.Join(allowed, " or "))
	}
}
