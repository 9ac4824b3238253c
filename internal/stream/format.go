package stream

import (
	"errors"
	"strconv"

	"github.com/nats-io/nats.go"
)

// Format is the version of the records that this release writes. It reads every earlier one too.
const Format = 3

// FormatHeader is where a record holds its Format.
const FormatHeader = "Turngate-Format"

// StateHeader holds a document's state. Any other entry of the document stream has "{}" there, or it would count as a write.
const StateHeader = "Turngate-State"

// Layout is the version of the streams and buckets themselves, and LayoutKey is where their metadata holds it.
const (
	Layout    = 1
	LayoutKey = "turngate.format"
)

// ErrNewerFormat means that a later release wrote an entry. Skipping it could
// break a promise, so the conversation is left to that release's workers.
var ErrNewerFormat = errors.New("the entry was written by a newer turngate; upgrade this worker")

// Stamp adds this release's format to the header of a record, and returns that header.
func Stamp(header nats.Header) nats.Header {
	header.Set(FormatHeader, strconv.Itoa(Format))
	return header
}

// IsNewer reports whether a later release wrote an entry.
func IsNewer(header nats.Header) bool {
	format, _ := strconv.Atoi(header.Get(FormatHeader))
	return format > Format
}
