package httpapi

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/turngate/turngate/internal/kit/shape"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/serve/ops"
)

// ignoredHeader names what a request had to no effect. It is on every answer, also one that is a document's content.
const ignoredHeader = "Turngate-Ignored"

// namingIgnored notes the query parameters and headers that an endpoint does not take, before it is served.
// A write is refused if one of them must not be ignored.
func (e endpoint) namingIgnored() handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		queries := e.ignoredQueries(r.URL.RawQuery)
		headers := slices.DeleteFunc(ops.SafeguardHeaders(r.Header), func(name string) bool { return e.takes(inHeader, name) })
		noteIgnored(w, queries[:min(len(queries), limits.IgnoredNames)])
		noteIgnored(w, headers[:min(len(headers), limits.IgnoredNames)])
		if err := cmp.Or(e.checkIgnored(inQuery, queries), e.checkIgnored(inHeader, headers)); err != nil {
			return err
		}
		return e.serve(w, r)
	}
}

func (e endpoint) takes(in place, name string) bool {
	return slices.ContainsFunc(e.parameters, func(p parameter) bool { return p.place == in && p.name == name })
}

// ignoredQueries returns the query parameters that are unknown, repeated, or too malformed to be read.
func (e endpoint) ignoredQueries(rawQuery string) (ignored []string) {
	var seen []string
	for pair := range strings.SplitSeq(rawQuery, "&") {
		if pair == "" {
			continue
		}
		name, _, _ := strings.Cut(pair, "=")
		if decoded, err := url.QueryUnescape(name); err == nil {
			name = decoded
		}
		if _, err := url.ParseQuery(pair); err == nil && e.takes(inQuery, name) && !slices.Contains(seen, name) {
			seen = append(seen, name)
		} else {
			ignored = append(ignored, text.Line(name, limits.IgnoredName))
		}
	}
	return ignored
}

// checkIgnored refuses a write if one of its ignored names is a safeguard, or a parameter that is repeated or spelt in another way.
func (e endpoint) checkIgnored(in place, names []string) error {
	if !e.writes {
		return nil
	}
	for _, name := range names {
		sent := parameter{place: in, name: name}.String()
		safeguard, isSafeguard := ops.SafeguardNamed(name)
		if p, taken := e.parameterFor(safeguard); taken {
			return refuseFor(p, sent)
		}
		if isSafeguard {
			return safeguard.RefuseOutside(e.spec, sent)
		}
		if i := slices.IndexFunc(e.parameters, func(p parameter) bool { return shape.Alike(p.name, name) }); i >= 0 {
			return refuseFor(e.parameters[i], sent)
		}
	}
	return nil
}

// checkBody notes the fields of a body that nothing reads. It refuses a write if one of them is
// repeated, spelt in another way, or a safeguard that the route takes as a parameter.
func (e endpoint) checkBody(w http.ResponseWriter, fields shape.Shape, body []byte) error {
	ignored := fields.Ignored(body)
	noteIgnored(w, ignored)
	if !e.writes || len(ignored) == 0 {
		return nil
	}
	for stray := range fields.Unread(body) {
		safeguard, _ := ops.SafeguardNamed(stray.Name)
		if p, taken := e.parameterFor(safeguard); taken {
			return refuseFor(p, fmt.Sprintf("the field %q", stray.Within+stray.Name))
		}
	}
	return ops.CheckFields(fields, body)
}

// parameterFor returns the parameter as which the route takes a safeguard.
func (e endpoint) parameterFor(s ops.Safeguard) (parameter, bool) {
	for _, p := range e.parameters {
		if p.name == s.Header || p.field != "" && p.field == s.Field {
			return p, true
		}
	}
	return parameter{}, false
}

func refuseFor(right parameter, sent string) error {
	return ops.RefuseIgnored(sent, "send it once, as "+right.String())
}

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
	for _, list := range w.Header().Values(ignoredHeader) {
		for encoded := range strings.SplitSeq(list, ", ") {
			name, _ := url.PathUnescape(encoded) // It was encoded above.
			names = append(names, name)
		}
	}
	return names
}
