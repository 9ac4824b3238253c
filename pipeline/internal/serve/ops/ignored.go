package ops

import (
	"fmt"
	"slices"
	"strings"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/kit/shape"
)

// A request with a part that nothing reads is carried out, and its answer names that part. For a write
// that comes too late if the writer plainly meant something that the gate knows. The checks here refuse those.

// NamingIgnored adds the names of what had no effect, if there are any, to an answer or a problem.
func NamingIgnored(object []byte, names []string) []byte {
	if len(names) == 0 {
		return object
	}
	return jsontext.WithMember(object, api.IgnoredField, names)
}

// Safeguard is something that a writer counts on, with its names as a header and in JSON. It may lack either.
type Safeguard struct{ Header, Field string }

// The safeguards.
var (
	Base           = Safeguard{"If-Match", "version"}
	Absence        = Safeguard{"If-None-Match", ""}
	IdempotencyKey = Safeguard{"Idempotency-Key", "idempotency_key"}
	Tokens         = Safeguard{"Turngate-Tokens", "tokens"}
	Reservation    = Safeguard{"Turngate-Reservation", "reservation"}

	safeguards = []Safeguard{Base, Absence, IdempotencyKey, Tokens, Reservation, {Field: "holder"}, {Field: "depends_on"}}
)

// SafeguardNamed returns the one that has a name, in any spelling.
func SafeguardNamed(name string) (Safeguard, bool) {
	for _, s := range safeguards {
		if shape.Alike(name, s.Header) || shape.Alike(name, s.Field) {
			return s, true
		}
	}
	return Safeguard{}, false
}

// SafeguardHeaders returns the names of those headers that are a safeguard's, in order.
func SafeguardHeaders(headers map[string][]string) (names []string) {
	for name := range headers {
		if slices.ContainsFunc(safeguards, func(s Safeguard) bool { return shape.Alike(name, s.Header) }) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// RefuseOutside is the error for a write that has the safeguard outside its JSON. Sent says where, as in "the header If-Match".
func (s Safeguard) RefuseOutside(spec api.Spec, sent string) error {
	_, inRequest := spec.Shape.Fields[s.Field]
	_, inWrite := commitWrite.Fields[s.Field]
	// The version of these operations is no condition.
	meansOther := s == Base && slices.Contains([]string{api.Append.Name, api.Edit.Name, api.Revert.Name}, spec.Name)
	switch {
	case inRequest && !meansOther:
		return RefuseIgnored(sent, fmt.Sprintf("send it as the field %q", s.Field))
	case inWrite && spec.Name == api.Commit.Name:
		return RefuseIgnored(sent, fmt.Sprintf("send it as the field %q of a write", s.Field))
	}
	return RefuseIgnored(sent, "leave it out, or use a route that takes it, as /openapi.json lists them")
}

var commitWrite = api.Commit.Shape.Fields["writes"].Items

// decisive is the fields, beside the safeguards, that say what a write does. Without one, something else would be written or taken.
var decisive = []string{"base", "content", "base64", "lines", "append", "edits", "patch", "to", "executable", "writes", "glob", "contains"}

// CheckFields refuses a write whose JSON has a field twice or in another spelling, or one that must not be ignored.
func CheckFields(fields shape.Shape, body []byte) error {
	for stray := range fields.Unread(body) {
		sent := fmt.Sprintf("the field %q", stray.Within+stray.Name)
		if field := stray.Respells(); field != "" {
			return RefuseIgnored(sent, fmt.Sprintf("send it once, as %q", field))
		}
		if mustNotBeIgnored(stray) {
			return RefuseIgnored(sent, whereItBelongs(stray))
		}
	}
	return nil
}

func mustNotBeIgnored(stray shape.Stray) bool {
	if slices.Contains([]string{"null", "false", "0", `""`, "[]"}, string(stray.Value)) { // It asks for nothing.
		return false
	}
	_, isSafeguard := SafeguardNamed(stray.Name)
	return isSafeguard || slices.ContainsFunc(decisive, func(field string) bool { return shape.Alike(stray.Name, field) })
}

func whereItBelongs(stray shape.Stray) string {
	if shape.Alike(stray.Name, "depends_on") {
		return "it is checked only in a commit, beside the writes"
	}
	if allowed := stray.Allowed(); len(allowed) > 0 {
		return "leave it out, or use an operation that takes it; the fields there are " + strings.Join(allowed, ", ")
	}
	return "leave it out, or use an operation that takes it"
}

// RefuseIgnored is the error for a write with a part that must not be ignored.
func RefuseIgnored(sent, advice string) error {
	return api.BadRequest("nothing was done, because %s would have no effect here; %s", sent, advice)
}
