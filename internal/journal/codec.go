package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
)

// Format is the newest version of the stored format that this release reads and writes.
const Format = 2

// BaseFormat is the version of streams and buckets, and of every entry that needs
// no later one. Workers of an earlier release go on reading those during an upgrade.
const BaseFormat = 1

// FormatKey is where the metadata of a stream or bucket holds its Format.
const FormatKey = "turngate.format"

// FormatHeader is where a record holds its Format.
const FormatHeader = "Turngate-Format"

// StateHeader holds all of a document's entry but its content, so that the body
// is the bytes as written, and a listing needs no bodies.
const StateHeader = "Turngate-State"

// kindHeader tells records from messages, so no text can pass for a record.
const kindHeader = "Turngate-Kind"

// retryHeader holds a message's [Retry] as JSON.
const retryHeader = "Turngate-Retry"

// ErrNewerFormat means that a later release wrote an entry. Skipping it could
// break a promise, so the conversation is left to that release's workers.
var ErrNewerFormat = errors.New("the entry was written by a newer turngate; upgrade this worker")

// IsNewer reports whether a later release wrote an entry.
func IsNewer(header nats.Header) bool {
	format, _ := strconv.Atoi(header.Get(FormatHeader))
	return format > Format
}

// IsOutcome needs only an entry's header.
func IsOutcome(header nats.Header) bool { return header.Get(kindHeader) == Outcome{}.kind() }

// IsRoutine reports from its header that an entry is one of a turn's own records, and no input.
// One without a format is a producer's, and may be junk.
func IsRoutine(header nats.Header) bool {
	return slices.Contains(routine, header.Get(kindHeader)) && header.Get(FormatHeader) != "" && !IsNewer(header)
}

var routine = []string{Outcome{}.kind(), Receipt{}.kind(), Discard{}.kind(), Attempt{}.kind(), Claim{}.kind()}

// Decode reads a stored entry. Its only error is ErrNewerFormat: whatever else
// cannot be read is Junk.
func Decode(key names.Key, seq uint64, header nats.Header, data []byte) (Body, error) {
	if IsNewer(header) {
		return nil, ErrNewerFormat
	}
	body, err := decodeBody(key, seq, header, data)
	if err != nil {
		body = Junk{Reason: err.Error()}
	}
	return body, nil
}

func decodeBody(key names.Key, seq uint64, header nats.Header, data []byte) (Body, error) {
	switch kind := header.Get(kindHeader); kind {
	case "":
		return decodeMessage(key, seq, header, data)
	case Outcome{}.kind():
		return decodeRecord[Outcome](data)
	case Discard{}.kind():
		return decodeRecord[Discard](data)
	case Attempt{}.kind():
		return decodeRecord[Attempt](data)
	case Receipt{}.kind():
		return decodeRecord[Receipt](data)
	case Claim{}.kind():
		return decodeRecord[Claim](data)
	case Resend{}.kind():
		return decodeRecord[Resend](data)
	default:
		return ParseControl(ControlKind(kind), data)
	}
}

func decodeRecord[R Record](data []byte) (Body, error) {
	var record R
	err := json.Unmarshal(data, &record)
	return record, err
}

func decodeMessage(key names.Key, seq uint64, header nats.Header, data []byte) (Body, error) {
	m, err := parsePublished(data)
	if retry := header.Get(retryHeader); retry != "" && err == nil {
		err = json.Unmarshal([]byte(retry), &m.Retry)
	}
	if m.ID == "" {
		m.ID = strings.TrimPrefix(header.Get(jetstream.MsgIDHeader), dedupeID(key, ""))
		if m.ID == "" || validateID(m.ID) != nil {
			m.ID = DefaultID(seq)
		}
	}
	return m, err
}

// dedupeID includes the key because NATS compares ids across the whole stream.
func dedupeID(key names.Key, id string) string { return string(key) + ":" + id }

// encode is for all that turngate appends, except a producer's message.
func encode(body Body) (nats.Header, []byte, error) {
	header := nats.Header{FormatHeader: {strconv.Itoa(formatOf(body))}}
	if m, ok := body.(Message); ok {
		retry, _ := json.Marshal(m.Retry) // No field can fail.
		header.Set(retryHeader, string(retry))
	} else {
		header.Set(kindHeader, KindOf(body))
	}
	data, err := Marshal(body)
	return header, data, err
}

// formatOf is the oldest format whose readers would act rightly on an entry.
func formatOf(body Body) int {
	var needsFormat2 bool
	switch body := body.(type) {
	case Outcome:
		needsFormat2 = body.Notice != nil || body.Truncated || body.Result != Replied && body.Recap != nil && body.Recap.Claimed
	case Claim:
		needsFormat2 = body.Note != ""
	case Control:
		needsFormat2 = body.Kind == Deliver
	case Message:
		needsFormat2 = body.Retry.Late
	}
	if needsFormat2 {
		return 2
	}
	return BaseFormat
}

// Marshal encodes v as it is stored. Leaving HTML unescaped keeps it readable
// in the nats CLI, and within the size that the limits assume.
func Marshal[T any](v T) ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSuffix(data.Bytes(), []byte("\n")), err
}
