package httpapi

import (
	"net/http"

	"github.com/turngate/turngate/internal/tracing"
)

// continueTraces puts a request's traceparent in its context, which is where the intake looks for it.
func continueTraces(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Traceparent") != "" {
			r = r.WithContext(tracing.Continue(r.Context(), r.Header))
		}
		next.ServeHTTP(w, r)
	}
}
