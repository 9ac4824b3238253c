package journal

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/limits"
)

// Timestamp is the "written" of a producer's JSON. It is read as UTC, and is sure to be encodable again.
type Timestamp time.Time

var errNotATime = errors.New(`the field "written" is not an RFC 3339 time; send one like "2026-01-31T09:00:00Z", or leave it out`)

// UnmarshalJSON takes null for no time.
func (t *Timestamp) UnmarshalJSON(raw []byte) error {
	var text *string
	if json.Unmarshal(raw, &text) != nil {
		return errNotATime
	}
	if text == nil {
		return nil
	}
	at, err := time.Parse(time.RFC3339, strings.ToUpper(*text)) // The RFC allows a "t" and a "z", and Go does not.
	at = at.UTC()
	if err != nil || at.Year() < 1 || at.Year() > 9999 {
		return errNotATime
	}
	*t = Timestamp(at)
	return nil
}

// MarshalJSON writes RFC 3339.
func (t Timestamp) MarshalJSON() ([]byte, error) { return time.Time(t).MarshalJSON() }

// ServiceTime returns when a chat service says that m was written. It is zero for a producer's message, whatever that claims.
func (m Message) ServiceTime() time.Time {
	if !m.FromService {
		return time.Time{}
	}
	return m.Written
}

// IsFuture reports whether a producer's time lies further after the entry was stored than clocks differ.
func (e Entry) IsFuture(t time.Time) bool { return t.After(e.At.Add(limits.ClockSkew)) }
