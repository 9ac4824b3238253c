package httpapi

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/pipeline/internal/serve/console"
	"github.com/turngate/turngate/pipeline/internal/serve/ops"
)

// BotsPrefix comes before a bot's name in each of its paths.
const BotsPrefix = "/bots/"

const noBotNamed = "this server has many bots, and the routes of each are under /bots/NAME; put that in the URL, or give the command --bot NAME"

// Host is what the routes of a process with many bots need.
type Host struct {
	Token   string // empty: none is asked for
	Ready   func() error
	Metrics http.Handler
	Bots    func() []api.BotStatus
	// BotsWithUsage is Bots with the usage of so many days.
	BotsWithUsage func(ctx context.Context, days int) []api.BotStatus
	// Routes returns what [New] has made for a bot.
	Routes func(name string) (http.Handler, error)
}

// NewHost returns the handler of a host's own routes and of its bots'.
func NewHost(h Host) http.Handler {
	root := app{Config: Config{Token: h.Token, Ready: h.Ready}}
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", handler(healthy))
	mux.Handle("GET /readyz", handler(root.ready))
	mux.Handle("GET /metrics", root.guard(wrap(h.Metrics)))
	mux.Handle("GET /{$}", withHostPage(root.guard(h.listBots)))
	mux.Handle("GET /v1/bots", root.guard(h.listBots))
	mux.Handle("GET /v1/status", root.guard(h.listBots))
	mux.Handle(BotsPrefix+"{bot}", handler(redirectToConsole))
	mux.Handle(BotsPrefix+"{bot}/", handler(h.serveBot))
	mux.Handle(anyPath, handler(func(http.ResponseWriter, *http.Request) error { return api.NewProblem(http.StatusNotFound, noBotNamed) }))
	return cleanPaths(mux)
}

// withHostPage gives a browser the host's page, which has no data in it and asks for the token.
func withHostPage(next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if !strings.Contains(r.Header.Get("Accept"), "text/html") {
			return next(w, r)
		}
		console.ServeHost(w)
		return nil
	}
}

func (h Host) listBots(w http.ResponseWriter, r *http.Request) error {
	asked := r.URL.Query().Get("days")
	if asked == "" {
		return answerWith(w, http.StatusOK, api.BotList{Bots: h.Bots()})
	}
	days, err := strconv.Atoi(asked)
	if err != nil {
		return api.BadRequest("days is not a whole number; give one such as 7")
	}
	if err := ops.CheckDays(days); err != nil {
		return err
	}
	return answerWith(w, http.StatusOK, api.BotList{Bots: h.BotsWithUsage(r.Context(), days)})
}

// redirectToConsole adds the slash that the console's links are relative to. The location is relative too, in case a proxy has a prefix of its own.
func redirectToConsole(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Location", "./"+url.PathEscape(r.PathValue("bot"))+"/")
	w.WriteHeader(http.StatusTemporaryRedirect)
	return nil
}

func (h Host) serveBot(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("bot")
	routes, err := h.Routes(name)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(r.URL.EscapedPath(), BotsPrefix+name+"/") {
		return api.BadRequest("the bot's name is percent-encoded; write it as it is")
	}
	http.StripPrefix(BotsPrefix+name, routes).ServeHTTP(w, r)
	return nil
}
