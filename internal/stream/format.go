package stream

import (
	"errors"
	"strconv"

	"github.com/nats-io/nats.go"
)

// Format is the newest version of the stored format that this release reads and writes.
const Format = 3

// BaseFormat is the version of streams and buckets, and of every entry that needs
// no later one. Workers of an earlier release go on reading those during an upgrade.
const BaseFormat = 1

// FormatKey is where the metadata of a stream or bucket holds its Format.
const FormatKey = "turngate.format"

// FormatHeader is where a record holds its Format.
const FormatHeader = "Turngate-Format"

// ErrNewerFormat means that a later release wrote an entry. Skipping it could
// break a promise, so the conversation is left to that release's workers.
var ErrNewerFormat = errors.New("the entry was written by a newer turngate; upgrade this worker")

// IsNewer reports whether a later release wrote an entry.
func IsNewer(header nats.Header) bool {
	format, _ := strconv.Atoi(header.Get(FormatHeader))
	return format > Format
}
