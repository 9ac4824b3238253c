package ops

import (
	"fmt"
	"slices"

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
		if s, known := SafeguardNamed(name); known && shape.Alike(name, s.Header) {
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

// CheckSpelling refuses a write whose JSON has a field twice, or in another spelling.
func CheckSpelling(fields shape.Shape, body []byte) error {
	for stray := range fields.Unread(body) {
		if field := stray.Respells(); field != "" {
			return RefuseIgnored(fmt.Sprintf("the field %q", stray.Within+stray.Name), fmt.Sprintf("send it once, as %q", field))
		}
	}
	return nil
}

// RefuseIgnored is the error for a write with a part that must not be ignored.
func RefuseIgnored(sent, advice string) error {
	return api.BadRequest("nothing was done, because %s would have no effect here; %s", sent, advice)
}
