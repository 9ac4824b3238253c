package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/turngate/turngate/internal/problem"
)

func (a api) guard(next handler) handler {
	if a.Token == "" {
		return next
	}
	want := sha256.Sum256([]byte(a.Token)) // Comparing digests hides the token's length too.
	return func(w http.ResponseWriter, r *http.Request) error {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(token))
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			return problem.New(http.StatusUnauthorized, "the token is missing or wrong; send the server's TURNGATE_TOKEN as Authorization: Bearer <token>")
		}
		return next(w, r)
	}
}
