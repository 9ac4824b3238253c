// Package console is the operator's page. It is one document with no data in
// it, so it can also be the body of the 401 that asks for the token.
package console

import "net/http"

// Serve writes the page.
func Serve(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
}
