package journal

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/turngate/turngate/internal/names"
)

// Memory is what an agent wants back with the line of its answer. It is an entry of its own, stored just before the
// prepare or the outcome, so that no snapshot copies it. It counts only once an outcome has its [MemoryRef].
type Memory struct {
	// Size is that of Value, and stays when an entry is shown without it.
	Size  int             `json:"size"`
	Value json.RawMessage `json:"value,omitempty"`
}

// MemoryRef points to a [Memory]. The zero value points to none.
type MemoryRef struct {
	Seq  uint64 `json:"seq"`
	Size int    `json:"size"`
	// Digest identifies the value, which Seq does not: a stream that has been restored uses sequences again.
	Digest string `json:"digest"`
}

// Ref returns the reference to m, given where it is stored.
func (m Memory) Ref(seq uint64) MemoryRef {
	sum := sha256.Sum256(m.Value)
	return MemoryRef{Seq: seq, Size: m.Size, Digest: hex.EncodeToString(sum[:16])}
}

// withoutMemory leaves only the size of a memory, whose value is for the agent alone.
func withoutMemory(entry Entry) Entry {
	if memory, isMemory := entry.Body.(Memory); isMemory {
		entry.Body = Memory{Size: memory.Size}
	}
	return entry
}

// memoriesInUse returns the sequences of the memories that a conversation's next turns may be shown: those
// that its last outcome names, or one that this rests on, or a reply that is about to be sent again.
func (l Log) memoriesInUse(ctx context.Context, key names.Key) (map[uint64]bool, error) {
	inUse := map[uint64]bool{}
	var earlier uint64 // the next outcome that the history rests on
	note := func(entry Entry) {
		switch body := entry.Body.(type) {
		case Resend:
			inUse[body.Outcome.Memory.Seq] = true
		case Outcome:
			inUse[body.Memory.Seq] = true
			lines := body.History
			earlier = 0
			if body.Growth != nil && body.Previous < entry.Seq {
				lines, earlier = body.Growth.Added, body.Previous
			}
			for _, line := range lines {
				inUse[line.Memory.Seq] = true
			}
		}
	}
	err := l.WalkTurn(ctx, key, 0, note)
	for err == nil && earlier > 0 {
		var entry Entry
		entry, err = l.EntryOf(ctx, key, earlier)
		earlier = 0
		note(entry)
	}
	return inUse, err
}
