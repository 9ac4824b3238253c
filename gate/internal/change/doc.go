// Package change computes a document's next content from a write that does not
// simply replace it. Every function is pure, keeps the byte-order mark, the
// line endings and a missing last newline, and returns an error when in doubt.
//
// A merge compares each side with the base, line by line. Both kinds of JSON patch become one
// list of operations. Nothing here knows what a text means, so changes that merge may still disagree.
package change

import "errors"

// Every error wraps one of these. Its text names the cause.
var (
	// ErrMalformed means that the write could apply to no document.
	ErrMalformed = errors.New("the write is malformed")
	// ErrOverlap means that the write and what has changed since its base cannot both be kept.
	ErrOverlap = errors.New("the changes cannot be combined")
	// ErrAnchor means that an edit's old text is missing or not unique.
	ErrAnchor = errors.New("an edit has no single place")
	// ErrInapplicable means that the write does not fit this document.
	ErrInapplicable = errors.New("the write does not apply")
	// ErrTooLarge means that the result would be larger than a document may be.
	ErrTooLarge = errors.New("the result would be too large")
)
