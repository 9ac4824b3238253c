package httpapi

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/kit/shape"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/serve/browser"
	"github.com/turngate/turngate/pipeline/internal/serve/ops"
)

type (
	tokenBody struct {
		TTL string `json:"ttl,omitempty"`
	}
	tokenAnswer struct {
		Token   string    `json:"token"`
		Expires time.Time `json:"expires"`
	}
	// fromPage marks the context of a request that came with a conversation's token.
	fromPage struct{}
)

var (
	errOrigin      = api.NewProblem(http.StatusForbidden, "pages of this site may not call the API; add its origin to TURNGATE_ALLOWED_ORIGINS")
	errUnavailable = api.NewProblem(http.StatusServiceUnavailable, "the service is unavailable; try again")
)

func isPage(r *http.Request) bool { return r.Context().Value(fromPage{}) != nil }

func (a app) signer() browser.Signer { return browser.Signer{Secret: a.Token, Namespace: a.Namespace} }

func (a app) mintToken(w http.ResponseWriter, r *http.Request) error {
	if len(a.Token) < limits.SigningToken {
		return api.NewProblem(http.StatusForbidden, fmt.Sprintf("TURNGATE_TOKEN signs these tokens, and has under %d bytes; make one with: openssl rand -hex 16", limits.SigningToken))
	}
	body, unread := readBody(w, r, limits.SmallBody)
	noteIgnored(w, shape.Of(reflect.TypeFor[tokenBody]()).Ignored(body))
	request, wrongBody := api.Decode[tokenBody](body)
	ttl, wrongTTL := ops.Duration("ttl", request.TTL, time.Hour)
	_, wrongID := keyOf(r.PathValue("id"))
	if err := cmp.Or(unread, wrongBody, wrongTTL, wrongID); err != nil {
		return err
	}
	if ttl == 0 || ttl > limits.TokenTTL {
		return api.BadRequest("ttl is %v; give one above 0 and up to %v", ttl, limits.TokenTTL)
	}
	expires := time.Now().Add(ttl).Truncate(time.Millisecond).UTC()
	w.Header().Set("Cache-Control", "no-store")
	return answerWith(w, http.StatusOK, tokenAnswer{Token: a.signer().Mint(r.PathValue("id"), expires), Expires: expires})
}

// admitPages is [app.guard] for a route that also takes the token of the conversation in its path.
func (a app) admitPages(next handler) handler {
	forOperator := a.guard(next)
	return func(w http.ResponseWriter, r *http.Request) error {
		a.allowOrigin(w, r)
		token := bearerOf(r)
		if token == "" && r.Method == http.MethodGet {
			token = tokenQuery.text(r)
		}
		if !browser.IsToken(token) || a.Token != "" && a.roleOf(r) != stranger {
			return forOperator(w, r)
		}
		err := a.servePage(next, w, r, token)
		if err != nil && api.ProblemOf(err).Status >= http.StatusInternalServerError {
			return errUnavailable // The cause may name servers and streams.
		}
		return err
	}
}

// servePage gives the request a context that ends when its token expires.
func (a app) servePage(next handler, w http.ResponseWriter, r *http.Request, token string) error {
	conversation, now := r.PathValue("id"), time.Now()
	expires, valid := a.signer().Check(token, conversation, now)
	if !valid {
		w.Header().Set("WWW-Authenticate", "Bearer")
		return api.NewProblem(http.StatusUnauthorized, "the token has expired, or is not this conversation's; get a new one from the application")
	}
	if isCrossOrigin(r) && !a.Origins.Allow(r.Header.Get("Origin")) {
		return errOrigin
	}
	if err := a.pages.Enter(conversation, now); err != nil {
		return err
	}
	defer a.pages.Leave(conversation)
	ctx, cancel := context.WithDeadline(context.WithValue(r.Context(), fromPage{}, true), expires)
	defer cancel()
	return next(w, r.WithContext(ctx))
}

// isCrossOrigin believes the browser first, since a proxy may have rewritten Host.
func isCrossOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if origin == "" || r.Header.Get("Sec-Fetch-Site") == "same-origin" {
		return false
	}
	u, err := url.Parse(origin)
	return err != nil || !strings.EqualFold(u.Host, r.Host)
}

// allowOrigin lets a page of an allowed site read the response, also if that is an error.
func (a app) allowOrigin(w http.ResponseWriter, r *http.Request) (allowed bool) {
	if len(a.Origins) == 0 {
		return false
	}
	w.Header().Add("Vary", "Origin")
	if allowed = a.Origins.Allow(r.Header.Get("Origin")); allowed {
		w.Header().Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
		w.Header().Set("Access-Control-Expose-Headers", "Retry-After")
	}
	return allowed
}

// preflight allows any header, since client libraries add their own and no cookie is involved.
func (a app) preflight(w http.ResponseWriter, r *http.Request) error {
	if !a.allowOrigin(w, r) {
		return errOrigin
	}
	w.Header().Set("Access-Control-Allow-Methods", "GET, POST")
	w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	w.Header().Set("Access-Control-Max-Age", "7200")
	w.WriteHeader(http.StatusNoContent)
	return nil
}
