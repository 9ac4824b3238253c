package httpapi

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/serve/ops"
)

// ignoredHeader names what a request had to no effect. It is on every answer, also one that is a document's content.
const ignoredHeader = "Turngate-Ignored"

// namingIgnored notes the query parameters and headers that an endpoint does not take, before it is served.
func (e endpoint) namingIgnored() handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		noteIgnored(w, ignoredParameters(r.URL.RawQuery, e.parameters))
		noteIgnored(w, ignoredHeaders(r.Header, e.parameters))
		return e.serve(w, r)
	}
}

// ignoredParameters returns the first that are unknown, repeated, or too malformed to be read.
func ignoredParameters(rawQuery string, taken []string) (ignored []string) {
	var seen []string
	for pair := range strings.SplitSeq(rawQuery, "&") {
		if pair == "" || len(ignored) == limits.IgnoredNames {
			continue
		}
		name, _, _ := strings.Cut(pair, "=")
		if decoded, err := url.QueryUnescape(name); err == nil {
			name = decoded
		}
		if _, err := url.ParseQuery(pair); err == nil && isQuery(name) && slices.Contains(taken, name) && !slices.Contains(seen, name) {
			seen = append(seen, name)
		} else {
			ignored = append(ignored, text.Line(name, limits.IgnoredName))
		}
	}
	return ignored
}

// ignoredHeaders returns those that make a write safe on some routes, since a client may count on them on any.
func ignoredHeaders(sent http.Header, taken []string) (ignored []string) {
	for _, name := range []string{"If-Match", "If-None-Match", "Idempotency-Key", "Turngate-Tokens", reservationHeader} {
		if len(sent[name]) > 0 && !slices.Contains(taken, name) {
			ignored = append(ignored, name)
		}
	}
	return ignored
}

func isQuery(parameter string) bool { return parameter == strings.ToLower(parameter) }

// noteIgnored adds names to the header, percent-encoded but for the brackets of an index.
func noteIgnored(w http.ResponseWriter, names []string) {
	if len(names) == 0 {
		return
	}
	all := slices.Concat(ignoredIn(w), names)
	for i, name := range all {
		all[i] = url.PathEscape(name)
	}
	w.Header().Set(ignoredHeader, strings.NewReplacer("%5B", "[", "%5D", "]").Replace(strings.Join(all, ", ")))
}

// ignoredIn returns the names that have been noted so far.
func ignoredIn(w http.ResponseWriter) (names []string) {
	if len(w.Header().Values(ignoredHeader)) == 0 {
		return nil
	}
	for encoded := range strings.SplitSeq(w.Header().Get(ignoredHeader), ", ") {
		name, _ := url.PathUnescape(encoded) // It was encoded above.
		names = append(names, name)
	}
	return names
}

// writeAnswer sends a JSON object, with the names that have been noted as ignored.
func writeAnswer(w http.ResponseWriter, status int, contentType string, object []byte) {
	writeJSON(w, status, contentType, ops.NamingIgnored(object, ignoredIn(w)))
}
