package httpapi

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/pipeline/internal/serve/browser"
	"github.com/turngate/turngate/pipeline/internal/serve/console"
)

func (a app) guard(next handler) handler {
	if a.Token == "" {
		return fromHere(next)
	}
	return func(w http.ResponseWriter, r *http.Request) error {
		if a.roleOf(r) != stranger {
			return next(w, r)
		}
		w.Header().Set("WWW-Authenticate", "Bearer")
		if browser.IsToken(bearerOf(r)) {
			return api.NewProblem(http.StatusUnauthorized, "a conversation's token is only for its messages, typing and chat; call this route from your server")
		}
		if r.URL.Path == "/" && a.Bot != nil && strings.Contains(r.Header.Get("Accept"), "text/html") {
			console.Serve(w, http.StatusUnauthorized) // It asks for the token.
			return nil
		}
		return api.NewProblem(http.StatusUnauthorized, "the token is missing or wrong; send the server's TURNGATE_TOKEN as Authorization: Bearer <token>")
	}
}

func bearerOf(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return token
}

// fromHere keeps other sites' pages out where there is no token to do it. One
// can post to loopback, or point a name of its own there and read too.
// It also refuses what a proxy has passed on, since one on this host would open the API to all who reach it.
func fromHere(next handler) handler {
	origins := http.NewCrossOriginProtection()
	return func(w http.ResponseWriter, r *http.Request) error {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		if local != nil && local.IP.IsLoopback() && !isLoopback((&url.URL{Host: r.Host}).Hostname()) {
			return api.NewProblem(http.StatusForbidden, "the Host header is not a name for loopback; use localhost or 127.0.0.1, or set TURNGATE_TOKEN to serve other names")
		}
		for _, name := range proxyHeaders {
			if len(r.Header.Values(name)) > 0 {
				return api.NewProblem(http.StatusForbidden, "the request has the header "+name+", so it came through a proxy; set TURNGATE_TOKEN, and send it as Authorization: Bearer <token>")
			}
		}
		if origins.Check(r) != nil {
			return api.NewProblem(http.StatusForbidden, "the request comes from another site's page; call the API from a server")
		}
		return next(w, r)
	}
}

var proxyHeaders = []string{"Forwarded", "X-Forwarded-For", "X-Real-IP", "Via"}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.HasSuffix("."+strings.ToLower(strings.TrimSuffix(host, ".")), ".localhost")
}

func serveConsole(w http.ResponseWriter, _ *http.Request) error {
	console.Serve(w, http.StatusOK)
	return nil
}
