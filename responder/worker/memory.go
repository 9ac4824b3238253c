package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder"
)

// storedMemory checks an answer's memory, and returns it as a reader of the log will get it. Null is none.
func storedMemory(memory json.RawMessage) (json.RawMessage, error) {
	var compact bytes.Buffer
	if json.Compact(&compact, memory) == nil { // The check below reports what is not JSON.
		memory = compact.Bytes()
	}
	if err := journal.CheckJSON(memory, limits.Memory); err != nil {
		return nil, fmt.Errorf("the memory: %w", err)
	}
	if string(memory) == "null" {
		return nil, nil
	}
	return memory, nil
}

// sizeInCache counts a memory's key and its place in the map too, since it may itself be tiny.
func sizeInCache(memory json.RawMessage) int { return 128 + len(memory) }

// loadMemories gives each message of a history the memory that its line points to.
func (h *holder) loadMemories(ctx context.Context, history []responder.Message, lines []journal.Line) error {
	for i, line := range lines {
		if line.Memory.Seq == 0 {
			continue
		}
		value := h.w.memories.Get(line.Memory.Digest, time.Now())
		if value == nil {
			var err error
			if value, err = h.readMemory(ctx, line.Memory); err != nil {
				return fmt.Errorf("read an agent's memory: %w", err)
			}
		}
		h.w.memories.Set(line.Memory.Digest, time.Now(), value)
		history[i].Memory = slices.Clone(value) // The model may be the user's code.
	}
	return nil
}

// readMemory returns nil for a memory that has been removed by hand. To fail for that would fail every later turn too.
func (h *holder) readMemory(ctx context.Context, ref journal.MemoryRef) (json.RawMessage, error) {
	entry, err := h.entryAt(ctx, ref.Seq)
	if err != nil {
		return nil, err
	}
	memory, _ := entry.Body.(journal.Memory)
	if memory.Ref(ref.Seq) != ref {
		h.w.Logger.Error("the log has lost an agent's memory, so its line has only its text", "conversation", h.key, "seq", ref.Seq)
		return nil, nil
	}
	return memory.Value, nil
}
