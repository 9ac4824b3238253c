package gate

import (
	"errors"
	"fmt"
	"time"
)

// Every error of a [Gate] matches one of these. After any but ErrUnavailable, nothing was changed.
var (
	// ErrConflict means that another writer got there first. The error is a [*Refusal].
	ErrConflict = errors.New("conflict")
	// ErrReserved means that the document is reserved for someone else, or no
	// longer for the caller. The error is a [*Refusal].
	ErrReserved = errors.New("reserved")
	// ErrNotFound means that there is no such document or version.
	ErrNotFound = errors.New("not found")
	// ErrInvalid means that the request is malformed, names no base, or does not fit the document.
	ErrInvalid = errors.New("invalid request")
	// ErrTooLarge means that a document would be over 32 MiB, or a commit over its limits.
	ErrTooLarge = errors.New("too large")
	// ErrKeyReused means that an idempotency key was used for a different write.
	ErrKeyReused = errors.New("idempotency key reused")
	// ErrUnavailable means that NATS is away or full. A write may have landed:
	// send it again under the same idempotency key.
	ErrUnavailable = errors.New("storage unavailable")
)

// Reason is why a write was refused.
type Reason string

// The reasons for a refusal.
const (
	Stale           Reason = "stale"            // the base is not the current version
	Exists          Reason = "exists"           // a create found a document
	Deleted         Reason = "deleted"          // the base's document has gone
	Overlap         Reason = "overlap"          // a merge or a patch would drop a change
	NoAnchor        Reason = "no_anchor"        // an edit's old text is missing or not unique
	Reserved        Reason = "reserved"         // another agent holds the document, or is about to
	ReservationLost Reason = "reservation_lost" // the token has expired, or was used
	NoBase          Reason = "no_base"          // the write does not say what its author saw
	Missing         Reason = "missing"          // there is no document to change
	Inapplicable    Reason = "inapplicable"     // the patch or edit does not fit the document
	Oversized       Reason = "oversized"        // the result would be too large
	Obstructed      Reason = "obstructed"       // one path would be both a document and a folder
)

func (r Reason) kind() error {
	switch r {
	case Reserved, ReservationLost:
		return ErrReserved
	case NoBase, Inapplicable, Obstructed:
		return ErrInvalid
	case Missing:
		return ErrNotFound
	case Oversized:
		return ErrTooLarge
	default:
		return ErrConflict
	}
}

// Refusal says why a write changed nothing, and what to do next.
type Refusal struct {
	Path   string `json:"path"`
	Reason Reason `json:"reason"`
	// Cause says what is in the way, and Next what to do about it, in words for a model.
	Cause string `json:"cause"`
	Next  string `json:"next"`
	// Version is the current version, or 0 if the document does not exist.
	Version uint64 `json:"version,omitempty"`
	// ChangedBy lists who wrote the latest few versions since the base, newest first.
	ChangedBy []string `json:"changed_by,omitempty"`
	// Diff is what changed since the base, or else in the last write. It is cut at 4 KiB.
	Diff    string `json:"diff,omitempty"`
	DiffCut bool   `json:"diff_cut,omitempty"`
	// Holder and Until describe a reservation that is in the way.
	Holder string    `json:"holder,omitempty"`
	Until  time.Time `json:"until,omitzero"`
}

// Error gives the path, the cause and the next step. It is empty for a nil refusal.
func (r *Refusal) Error() string {
	if r == nil {
		return ""
	}
	return fmt.Sprintf("refused %s: %s. %s", r.Path, r.Cause, r.Next)
}

// Unwrap returns the kind of the refusal, such as [ErrConflict]. A nil refusal has none.
func (r *Refusal) Unwrap() error {
	if r == nil {
		return nil
	}
	return r.Reason.kind()
}

func invalid(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrInvalid, cause)
}

func mayHaveLanded(cause error) error {
	return fmt.Errorf("%w: NATS did not confirm the write (%w), so it may have landed; send it again under the same idempotency key, or read the document", ErrUnavailable, cause)
}

func unavailable(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w: %w; try again", ErrUnavailable, cause)
}
