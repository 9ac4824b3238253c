package gate

import (
	"slices"

	"github.com/turngate/turngate/gate/internal/change"
)

const (
	// smallDocument is the size up to which a version is always stored whole, since its headers are half as large.
	smallDocument = 1 << 10
	// layerCost counts against each layer, so that tiny changes are joined before another read is added.
	layerCost = 64
	// mostRuns keeps a delta's header well within NATS's limit.
	mostRuns = 1000
)

// layer is a stored version that a content is built from. The bottom one is whole, and
// each of the others is a change of the one below. Each is at most half the size of
// that, so any version takes only a few reads, and a byte is stored again only a few times.
type layer struct {
	version uint64
	delta   change.Delta // nil for a whole one
	size    int          // of its content
}

func (l layer) cost() int {
	if l.delta == nil {
		return l.size
	}
	return layerCost + l.delta.Cost()
}

// storedDelta is the header of a version whose body is only its new bytes. It is a stored format, listed in docs/storage.md.
type storedDelta struct {
	// On is the version that it changes.
	On   uint64       `json:"on"`
	Runs change.Delta `json:"runs"`
}

// layeredOn returns a new version with its layers. It takes in as many of the head's as it must to be half the size of the next.
func (r record) layeredOn(head record) record {
	top, below := layer{size: len(r.content)}, head.layers
	if top.size > smallDocument && len(below) > 0 && below[0].size <= 2*top.size {
		top.delta = change.DeltaOf(head.content, r.content)
	}
	for top.delta != nil && (2*top.cost() > below[len(below)-1].cost() || len(top.delta) > mostRuns) {
		if lower := below[len(below)-1]; lower.delta != nil {
			top.delta, below = top.delta.Over(lower.delta), below[:len(below)-1]
		} else {
			top.delta = nil
		}
	}
	if top.delta == nil {
		r.layers, r.body = []layer{top}, r.content
		return r
	}
	r.layers = append(slices.Clip(below), top)
	r.delta, r.body = &storedDelta{On: below[len(below)-1].version, Runs: top.delta}, top.delta.Literal(r.content)
	return r
}

// builtOn returns a version that is stored as a change, with its content. It reports false if base does not fit it.
func (r record) builtOn(base record) (_ record, fits bool) {
	r.content, fits = r.delta.Runs.Apply(base.content, r.body, r.Latest.Size)
	r.layers = append(slices.Clip(base.layers), layer{version: r.seq, delta: r.delta.Runs, size: r.Latest.Size})
	return r, fits && base.exists()
}

// withContentOf returns r with the content of another record of the same version.
func (r record) withContentOf(other record) record {
	r.content, r.layers = other.content, other.layers
	return r
}

// withoutContent returns r as it would be if its content had still to be read.
func (r record) withoutContent() record {
	r.body, r.delta, r.pieces = "", nil, nil
	return r.withContentOf(record{})
}

// hasContentOf reports whether r has read the content of another record's version.
func (r record) hasContentOf(other record) bool {
	return !r.lacksContent() && r.Latest.Version == other.Latest.Version && r.Latest.At.Equal(other.Latest.At)
}
