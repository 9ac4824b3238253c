package gate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/stream"
)

// stateHeader holds an entry's state, so that the body is only the content and a listing can skip it.
const stateHeader = "Turngate-State"

// recordOverhead is about how many bytes a record has beside its content.
const recordOverhead = 512

// record is an entry of the document stream. Each holds the document's whole state,
// so only the last is read. The zero record is a document that was never written.
type record struct {
	state
	seq     uint64
	content string // of Latest, in a record that was read whole
}

// state is a stored format, described in docs/storage.md. A sequence that is
// not known until the entry is stored is left out, and means the entry's own.
type state struct {
	// Latest is the newest version, which may be a delete, or else the refused write.
	Latest Entry `json:"latest,omitzero"`
	// Born is the version that created the document, after its last delete.
	Born  uint64 `json:"born,omitempty"`
	Queue queue  `json:"queue,omitzero"`
	// Request is a digest of a write that had an idempotency key.
	Request string `json:"request,omitempty"`
}

func (r record) exists() bool { return r.Latest.Version > 0 && r.Latest.Operation != OpDelete }

// current returns the version that a write must name, or 0.
func (r record) current() uint64 {
	if !r.exists() {
		return 0
	}
	return r.Latest.Version
}

// isVersion reports whether r is a version, and not just a change of the queue.
func (r record) isVersion() bool { return r.seq > 0 && r.Latest.Version == r.seq }

// lacksContent reports whether r is a change of the queue whose latest version has not been read.
func (r record) lacksContent() bool {
	return r.exists() && !r.isVersion() && len(r.content) < r.Latest.Size
}

func (r record) entry(path string) Entry {
	entry := r.Latest
	entry.Path = path
	return entry
}

func (r record) document(path string) Document {
	return Document{Entry: r.entry(path), Content: []byte(r.content)}
}

func (r record) makesVersion() bool {
	return r.Latest.Version == 0 && r.Latest.Operation != "" && r.Latest.Refused == ""
}

// storedAt fills in the sequences that were left out.
func (r record) storedAt(seq uint64) record {
	if r.seq = seq; r.makesVersion() {
		r.Latest.Version, r.Born = seq, cmp.Or(r.Born, seq)
	}
	return r
}

func (r record) encode(subject string) (*nats.Msg, error) {
	state, err := jsontext.Marshal(r.state)
	msg := &nats.Msg{Subject: subject, Header: nats.Header{stream.FormatHeader: {strconv.Itoa(stream.BaseFormat)}, stateHeader: {string(state)}}}
	if r.makesVersion() {
		msg.Data = []byte(r.content)
	}
	return msg, err
}

// decode reads a stored entry. One that bypassed the gate counts as an anonymous put.
func decode(seq uint64, header nats.Header, body []byte) (record, error) {
	if stream.IsNewer(header) {
		return record{}, fmt.Errorf("%w: %w", ErrUnavailable, stream.ErrNewerFormat)
	}
	r := record{content: string(body)}
	if json.Unmarshal([]byte(header.Get(stateHeader)), &r.state) != nil {
		r.state = state{Latest: Entry{Operation: OpPut, Size: len(body)}}
	}
	return r.storedAt(seq), nil
}
