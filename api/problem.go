package api

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/responder"
)

// Problem is the one form in which every interface reports an error: an RFC 9457 problem document
// that says what to do next. It has the members of a [gate.Refusal] too, if it is one.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	*gate.Refusal
	// Refusals has all of a commit's, of which that is the first.
	Refusals gate.Refusals `json:"refusals,omitempty"`
}

// NewProblem returns a problem with an HTTP status.
func NewProblem(status int, detail string) *Problem {
	return &Problem{Title: http.StatusText(status), Status: status, Detail: detail}
}

// BadRequest returns the problem with a request that is malformed.
func BadRequest(format string, args ...any) error {
	return NewProblem(http.StatusBadRequest, fmt.Sprintf(format, args...))
}

// ProblemOf gives an error its status.
func ProblemOf(err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	refusal, _ := errors.AsType[*gate.Refusal](err)
	p := NewProblem(statusOf(err, refusal), err.Error())
	p.Refusal = refusal
	p.Refusals, _ = errors.AsType[gate.Refusals](err)
	return p
}

func statusOf(err error, refusal *gate.Refusal) int {
	if refusal != nil {
		switch refusal.Reason {
		case gate.NoBase:
			return http.StatusPreconditionRequired
		case gate.NoAnchor, gate.Inapplicable, gate.Obstructed:
			return http.StatusConflict
		}
	}
	for kind, status := range map[error]int{
		journal.ErrNoFile:  http.StatusNotFound,
		gate.ErrConflict:   http.StatusPreconditionFailed,
		gate.ErrReserved:   http.StatusLocked,
		gate.ErrNotFound:   http.StatusNotFound,
		gate.ErrKeyReused:  http.StatusUnprocessableEntity,
		gate.ErrInvalid:    http.StatusBadRequest,
		ingest.ErrInvalid:  http.StatusBadRequest,
		admin.ErrInvalid:   http.StatusBadRequest,
		ingest.ErrNotFound: http.StatusNotFound,
		admin.ErrNotFound:  http.StatusNotFound,
		ingest.ErrTooMany:  http.StatusTooManyRequests,
		ingest.ErrErased:   http.StatusConflict,
		admin.ErrBusy:      http.StatusConflict,
		responder.ErrStale: http.StatusConflict,
		gate.ErrTooLarge:   http.StatusRequestEntityTooLarge,
		ingest.ErrTooLarge: http.StatusRequestEntityTooLarge,
	} {
		if errors.Is(err, kind) {
			return status
		}
	}
	return http.StatusServiceUnavailable
}

func (p *Problem) Error() string { return p.Detail }

// Unwrap returns the refusal, if there is one.
func (p *Problem) Unwrap() error {
	if p.Refusal == nil {
		return nil
	}
	return p.Refusal
}

// Text is the whole problem, for a person or a model to read.
func (p *Problem) Text() string {
	lines := []string{p.Detail + changesIn(p.Refusal)}
	for _, r := range p.Refusals[min(1, len(p.Refusals)):] {
		lines = append(lines, "refused "+r.Path+": "+r.Cause+changesIn(r))
	}
	return strings.Join(lines, "\n")
}

func changesIn(r *gate.Refusal) (text string) {
	if r != nil && len(r.ChangedBy) > 1 {
		text += "\nChanged by: " + strings.Join(r.ChangedBy, ", ")
	}
	if r != nil && r.Diff != "" {
		text += "\nWhat changed:\n" + strings.TrimSuffix(r.Diff, "\n")
	}
	return text
}
