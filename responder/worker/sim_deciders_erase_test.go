package worker_test

import (
	"slices"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/kv"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// finishErase stands for the rest of an erase, which does not wait for a worker that is slow. It calls an open
// prepare off and removes the entries, and removes the counter a little later. A new checker knows nothing from before.
func (w *deciderWorld) finishErase() {
	var log ledger.Ledger
	for _, entry := range w.entriesFrom(1) {
		log.Apply(entry)
	}
	if log.Prepare != nil {
		w.decideOnce(turn.Decide{Ballot: log.Ballot("ann")})
	}
	w.saw("erase", "finished")
	w.note("operator", "removes all through #%d", len(w.log))
	w.removed = uint64(len(w.log))
	w.acked = w.removed
	w.checker = &checker{schedule: w.schedule, conversation: w.conversation, receivers: w.receivers}
	w.delayed = append(w.delayed, func() { w.counter = kv.Counter{} })
}

// entriesFrom returns the entries from a sequence on that no erase has removed.
func (w *deciderWorld) entriesFrom(seq uint64) []journal.Entry { return w.log[max(seq-1, w.removed):] }

// tail is the last of those, or 0.
func (w *deciderWorld) tail() uint64 {
	if len(w.entriesFrom(1)) == 0 {
		return 0
	}
	return uint64(len(w.log))
}

// expectForgotten checks that an outcome which deals with an erase carries nothing forward from before it.
func (k *checker) expectForgotten(seq uint64, o journal.Outcome) {
	if o.Through < k.lastErase {
		k.forgotten = append(k.forgotten, seq)
		return
	}
	lines := o.History
	if o.Recap != nil {
		lines = slices.Concat(lines, o.Recap.Messages)
	}
	if o.Resends > 0 && k.erased(o.Resends) || slices.ContainsFunc(lines, func(line journal.Line) bool { return line.Seq > 0 && line.Seq < k.lastErase }) {
		k.fail(promiseForgotten, "outcome #%d brings back what the erase at #%d has ended", seq, k.lastErase)
	}
}
