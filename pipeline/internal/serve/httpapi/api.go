// Package httpapi is the HTTP interface. Every error is an RFC 9457 problem
// document that says what to do next.
package httpapi

import (
	"io"
	"net/http"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/tracing"
	"github.com/turngate/turngate/pipeline/internal/channel"
	"github.com/turngate/turngate/pipeline/internal/serve/browser"
	"github.com/turngate/turngate/pipeline/internal/serve/completions"
	"github.com/turngate/turngate/pipeline/internal/serve/ops"
)

// Bot is what the routes call.
type Bot struct {
	*ops.Backend
	Log       journal.Log
	Channels  channel.Links
	Files     *channel.Files
	Completer completions.Completer
}

// Config is what a handler needs.
type Config struct {
	// Bot fails until the storage is open. The listener answers before that, so that a probe can say why.
	Bot     func() (*Bot, error)
	Ready   func() error
	Metrics http.Handler
	Token   string // empty: none is asked for
	// StaffToken opens only the routes that are marked as the staff's. It may be empty.
	StaffToken string
	// HostToken opens this bot too, and Prefix is what its host has taken off each path. Both may be empty.
	HostToken, Prefix string
	// Namespace is signed into a conversation's token, and Origins are the sites whose pages may use one.
	Namespace names.Namespace
	Origins   browser.Origins
	// Channels names every chat service, whether this bot is on it or not.
	Channels []string
}

type app struct {
	Config
	pages *browser.Limiter
}

// handler leaves its error to be sent as a problem.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); err != nil {
		p := api.ProblemOf(err)
		writeProblem(w, p.Status, p, err)
	}
}

// withBot is for a route that needs the bot.
func (a app) withBot(serve func(*Bot, http.ResponseWriter, *http.Request) error) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		bot, err := a.Bot()
		if err != nil {
			return err
		}
		return serve(bot, w, r)
	}
}

func wrap(h http.Handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		h.ServeHTTP(w, r)
		return nil
	}
}

// New returns the handler of a bot's routes.
func New(config Config) http.Handler {
	a := app{Config: config, pages: browser.NewLimiter()}
	mux := http.NewServeMux()
	for _, e := range a.endpoints() {
		mux.Handle(e.pattern, a.guarded(e))
	}
	for _, action := range []string{"messages", "typing", "chat", "files/{file}"} {
		mux.Handle("OPTIONS "+oneConversation+"/"+action, handler(a.preflight))
	}
	mux.Handle("/v1/responses", refusingAsOpenAI(refuseResponses))
	mux.Handle(anyPath, unrouted(mux))
	return limitBodies(a.share, cleanPaths(continueTraces(mux)))
}

// guarded puts the checks of a route's callers in front of it.
func (a app) guarded(e endpoint) handler {
	if e.open {
		return e.serve
	}
	serve := e.namingIgnored()
	if !e.forStaff {
		serve = a.closedToStaff(serve)
	}
	switch {
	case e.forPages:
		return a.admitPages(serve)
	case e.asOpenAI:
		return refusingAsOpenAI(a.guard(serve))
	default:
		return a.guard(serve)
	}
}

func healthy(w http.ResponseWriter, _ *http.Request) error {
	_, _ = io.WriteString(w, "ok\n")
	return nil
}

func (a app) ready(w http.ResponseWriter, r *http.Request) error {
	if err := a.Ready(); err != nil {
		return err
	}
	return healthy(w, r)
}

// cleanPaths refuses what the mux would redirect, since the write would then land on another document.
func cleanPaths(next http.Handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if p := r.URL.EscapedPath(); p != path.Clean(p) && p != path.Clean(p)+"/" {
			return api.BadRequest(`the path has a segment that is empty, "." or ".."; remove it`)
		}
		if !utf8.ValidString(r.URL.Path) {
			return api.BadRequest("the path is not UTF-8; percent-encode it as UTF-8")
		}
		next.ServeHTTP(w, r)
		return nil
	}
}

const anyPath = "/"

// unrouted stands in for the mux's own 404 and 405, which are plain text.
func unrouted(mux *http.ServeMux) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			probe := *r
			probe.Method = method
			if _, pattern := mux.Handler(&probe); pattern != anyPath {
				allowed = append(allowed, method)
			}
		}
		if len(allowed) == 0 {
			return api.NewProblem(http.StatusNotFound, "there is no such route; /openapi.json lists them, and an id in a path must be percent-encoded")
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		return api.NewProblem(http.StatusMethodNotAllowed, "this route does not take that method; use "+strings.Join(allowed, " or "))
	}
}

// continueTraces puts a request's traceparent in its context, which is where the intake looks for it.
func continueTraces(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Traceparent") != "" {
			r = r.WithContext(tracing.Continue(r.Context(), r.Header))
		}
		next.ServeHTTP(w, r)
	}
}
