package gate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"unsafe"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/stream"
)

// stateHeader holds an entry's state, so that a listing can skip the body.
const stateHeader = stream.StateHeader

// deltaHeader holds a [storedDelta].
const deltaHeader = "Turngate-Delta"

// recordOverhead is about how many bytes a record has beside its content.
const recordOverhead = 512

// record is an entry of the document stream. Each holds the document's whole state,
// so only the last is read. The zero record is a document that was never written.
type record struct {
	state
	seq        uint64
	body       string
	delta      *storedDelta   // nil unless the body is only what is new
	pieces     *stream.Pieces // nil unless the body has still to be read from them
	unfinished bool           // more entries of its commit follow

	// These are of Latest, and are empty until it has been read whole.
	content string
	layers  []layer
}

// state is a stored format, listed in docs/storage.md. A sequence that is
// not known until the entry is stored is left out, and means the entry's own.
type state struct {
	// Latest is the newest version, which may be a delete, or else the refused write.
	Latest Entry `json:"latest,omitzero"`
	// Born is the version that created the document, after its last delete.
	Born uint64 `json:"born,omitempty"`
	// First is the version that first created it, if it has been deleted and brought back since.
	First uint64 `json:"first,omitempty"`
	// Former is the paths that it has been moved from, oldest first.
	Former []formerPath `json:"former,omitempty"`
	// Sources says where the list is of what Latest was computed from.
	Sources sourceRef `json:"sources,omitzero"`
	// Together is how many versions the commit of Latest made, if it made several.
	Together int   `json:"together,omitempty"`
	Queue    queue `json:"queue,omitzero"`
	// Folder is the mark of a path that documents lie under.
	Folder bool `json:"folder,omitempty"`
	// Request is a digest of a write that had an idempotency key.
	Request string `json:"request,omitempty"`
	// Decision is all that an entry of a conversation's decisions has.
	Decision *decisionEntry `json:"decision,omitempty"`
}

func (r record) exists() bool { return r.Latest.exists() }

// current returns the version that a write must name, or 0.
func (r record) current() uint64 { return r.Latest.current() }

// isVersion reports whether r is a version, and not just a change of the queue.
func (r record) isVersion() bool { return r.seq > 0 && r.Latest.Version == r.seq }

// lacksContent reports whether the latest version has still to be read, or to be built from its layers.
func (r record) lacksContent() bool { return r.exists() && r.Latest.Size > 0 && r.layers == nil }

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
	r.seq = seq
	if r.makesVersion() {
		r.Latest.Version = seq
		r.Born = cmp.Or(r.Born, seq)
		r.Sources = r.Sources.storedAt(seq)
		if len(r.layers) > 0 {
			r.layers = slices.Clone(r.layers) // Other writers may be reading a copy of r from the cache.
			r.layers[len(r.layers)-1].version = seq
		}
	}
	return r
}

// storedSize is about how many bytes a new record takes.
func (r record) storedSize() int {
	if r.delta == nil {
		return recordOverhead + len(r.body)
	}
	return recordOverhead + r.delta.Runs.Cost()
}

func (r record) encode(subject string) (*nats.Msg, error) {
	state, err := jsontext.Marshal(r.state)
	msg := &nats.Msg{Subject: subject, Header: stream.Stamp(nats.Header{stateHeader: {string(state)}})}
	if !r.makesVersion() {
		return msg, err
	}
	msg.Data = []byte(r.body)
	if r.delta != nil {
		delta, _ := json.Marshal(r.delta) // It has only numbers.
		msg.Header.Set(deltaHeader, string(delta))
	}
	return msg, err
}

// decode reads a stored entry. One that bypassed the gate counts as an anonymous put.
// The body must not be changed afterwards: the record keeps it uncopied, since copies are most of what a large read costs.
func decode(seq uint64, header nats.Header, body []byte) (record, error) {
	if stream.IsNewer(header) {
		return record{}, fmt.Errorf("%w: %w", ErrUnavailable, stream.ErrNewerFormat)
	}
	r := record{body: unsafe.String(unsafe.SliceData(body), len(body)), unfinished: stream.Unfinished(header) > 0}
	if json.Unmarshal([]byte(header.Get(stateHeader)), &r.state) != nil {
		r.state = state{Latest: Entry{Operation: OpPut, Size: len(body)}}
	}
	r = r.storedAt(seq)
	if !r.isVersion() {
		return r, nil
	}
	if delta := header.Get(deltaHeader); delta != "" {
		r.delta = &storedDelta{}
		_ = json.Unmarshal([]byte(delta), r.delta) // One that is unreadable fits no base.
	}
	if pieces := header.Get(piecesHeader); pieces != "" {
		r.pieces = &stream.Pieces{}
		return r, unavailable(json.Unmarshal([]byte(pieces), r.pieces))
	}
	return r.holding(r.body), nil
}

// holding returns a stored version with its body, which is its content unless it is a change of another.
func (r record) holding(body string) record {
	r.body = body
	if r.delta == nil {
		r.content, r.layers = body, []layer{{version: r.seq, size: len(body)}}
	}
	return r
}
