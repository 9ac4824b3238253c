package httpapi

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/turngate/turngate/api"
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
	for _, pattern := range []string{"GET /{$}", "GET /v1/bots", "GET /v1/status"} {
		mux.Handle(pattern, root.guard(h.listBots))
	}
	mux.Handle(BotsPrefix+"{bot}", handler(redirectToConsole))
	mux.Handle(BotsPrefix+"{bot}/", handler(h.serveBot))
	mux.Handle(anyPath, handler(func(http.ResponseWriter, *http.Request) error { return api.NewProblem(http.StatusNotFound, noBotNamed) }))
	return cleanPaths(mux)
}

func (h Host) listBots(w http.ResponseWriter, _ *http.Request) error {
	return answerWith(w, http.StatusOK, api.BotList{Bots: h.Bots()})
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
