package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/kit/fair"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// entryAt returns an entry of the conversation. Its body is nil if the log no longer has it.
func (h *holder) entryAt(ctx context.Context, seq uint64) (journal.Entry, error) {
	entry, err := h.w.log.Get(ctx, h.key, seq)
	if errors.Is(err, journal.ErrNotFound) { // The replica may be behind, so the leader is asked.
		return h.w.log.EntryOf(ctx, h.key, seq)
	}
	return entry, err
}

func (h *holder) fetch(ctx context.Context, step turn.Fetch) error {
	entry, err := h.entryAt(budget.InBulk(ctx), step.Seq)
	if err == nil {
		h.decider.Fetched(entry)
	}
	return err
}

// forReading lets other conversations go first if much waits in this one.
func (h *holder) forReading(ctx context.Context) context.Context {
	if counter := h.counter.Value(); counter.Bytes+counter.SayBytes > limits.SmallPrompt {
		return budget.InBulk(ctx)
	}
	return ctx
}

// prompt is what a model is given, and the part of the budget that this holds until the call ends.
type prompt struct {
	responder.Turn
	room fair.Ticket
}

// loadPrompt reads what a prompt has that was left in the log, once the budget has room. It
// reports false, and holds nothing, if that fails or if there is news to see to first.
func (h *holder) loadPrompt(ctx context.Context, step turn.Generate) (p prompt, loaded bool, err error) {
	if bytes := h.w.mostBytes(step); bytes > limits.SmallPrompt {
		p.room = h.w.bytes.Join(budget.Prompts, bytes)
		if !h.awaitRoom(ctx, p.room) {
			p.room.Release()
			return prompt{}, false, nil
		}
	}
	if step.Messages, err = h.withFiles(ctx, step); err == nil {
		p.Turn = requestOf(step, h.w.Store.Now())
		err = h.loadMemories(ctx, p.History, step.History)
	}
	if err != nil {
		p.room.Release()
		h.decider.Recheck()
		return prompt{}, false, err
	}
	return p, true, nil
}

func (h *holder) awaitRoom(ctx context.Context, room fair.Ticket) bool {
	for !closed(room.Ready()) {
		select {
		case <-room.Ready():
		case <-h.pulse.C:
			h.beat(ctx)
		case <-h.held.wake:
			return false
		case <-h.lease.Lost():
			return false
		case <-h.w.draining:
			return false
		}
	}
	return true
}

// mostBytes is how much a prompt may come to in files and memories. An image that is still to be downloaded counts as the largest.
func (w *worker) mostBytes(step turn.Generate) (bytes int) {
	for _, line := range step.History {
		bytes += line.Memory.Size
	}
	if step.TextOnly {
		return bytes
	}
	if w.ReadsFiles {
		bytes += w.mostReadableBytes(step)
	}
	downloads := len(step.Recalled)
	for _, in := range step.Messages {
		bytes += in.Shelved.FileBytes()
		for i, a := range in.Attachments {
			if lacksImage(a) && !in.Shelved.HasFile(i) {
				downloads++
			}
		}
	}
	return bytes + min(downloads*limits.Image, w.ImageBytes)
}

// fit gives back what the prompt has turned out not to need, once its images are loaded.
func (p prompt) fit() {
	if p.room == (fair.Ticket{}) {
		return
	}
	bytes := 0
	for _, m := range slices.Concat(p.History, p.Pending) {
		bytes += len(m.Memory) + len(m.Text)
		for _, a := range m.Attachments {
			bytes += len(a.Data)
		}
	}
	p.room.Shrink(bytes)
}

// withFiles returns the messages of a prompt with the data of their attachments. One that has
// gone from the log keeps only their names. If an erase has removed it, the draft is never committed.
func (h *holder) withFiles(ctx context.Context, step turn.Generate) ([]ledger.Input, error) {
	lacksFiles := func(in ledger.Input) bool { return in.Shelved.Files != nil }
	if step.TextOnly || !slices.ContainsFunc(step.Messages, lacksFiles) {
		return step.Messages, nil
	}
	inputs := slices.Clone(step.Messages) // The draft keeps the step's for as long as the model is down.
	for i, in := range inputs {
		if !lacksFiles(in) {
			continue
		}
		entry, err := h.entryAt(budget.InBulk(ctx), in.Seq)
		if err != nil {
			return nil, fmt.Errorf("read a message's attachments: %w", err)
		}
		if stored, found := entry.Body.(journal.Message); found {
			inputs[i].Attachments = stored.Attachments
		} else {
			h.decider.Recheck()
		}
	}
	return inputs, nil
}
