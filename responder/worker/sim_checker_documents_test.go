package worker_test

import (
	"slices"

	"github.com/turngate/turngate/internal/journal"
)

// prepareFacts is a prepare that has neither its outcome nor its discard.
type prepareFacts struct {
	journal.Prepare
	seq      uint64
	call     *modelCall
	draft    string // what its commit writes
	followed bool   // by a control that would have discarded its draft
	halt     uint64 // the first stop or pause since, or 0
}

// prepared takes a prepare, which is where its answer must be fresh.
func (k *checker) prepared(seq uint64, p journal.Prepare) {
	if k.prepare != nil {
		k.fail(promiseWhole, "%s is prepared while %s is open", p.ID, k.prepare.ID)
	}
	c := k.stands(p.Draft, p.Covers)
	k.prepare = &prepareFacts{Prepare: p, seq: seq, call: c, draft: draftIn(c.answer.Effects.Commit)}
}

func (p *prepareFacts) meet(seq uint64, c journal.Control) {
	halts := c.Kind == journal.Stop || c.Kind == journal.PauseControl || c.Erases()
	if halts && p.halt == 0 {
		p.halt = seq
	}
	p.followed = p.followed || halts || c.Kind == journal.Edit || c.Kind == journal.Delete || c.Kind == journal.Reset
}

// triedToWrite takes a try at a prepare's documents, by a worker that has read up to an entry.
func (k *checker) triedToWrite(prepare string, read uint64) {
	if p := k.prepare; p != nil && p.ID == prepare && p.halt > 0 && p.halt <= read {
		k.fail(promiseFresh, "a worker that has read #%d still tries the documents of %s", p.halt, p.ID)
	}
}

// wrote takes what has really been written into the documents, which is the name of a draft.
func (k *checker) wrote(draft string) {
	k.note(k.conversation, "the documents get %s", draft)
	switch {
	case slices.Contains(k.written, draft):
		k.fail(promiseWhole, "the documents of %s are written twice", draft)
	case k.prepare == nil || k.prepare.draft != draft:
		k.fail(promiseWhole, "the documents of %s are written with no open prepare", draft)
	}
	k.written = append(k.written, draft)
}

// closePrepare ends the open prepare, whose documents must have been written if and only if its reply commits.
func (k *checker) closePrepare(id string, commits bool) *prepareFacts {
	p := k.prepare
	if k.prepare = nil; p == nil || p.ID != id {
		k.fail(promiseWhole, "%s is ended, and is not the open prepare", id)
		return &prepareFacts{call: &modelCall{}}
	}
	switch draft := p.draft; {
	case commits && !slices.Contains(k.written, draft):
		k.fail(promiseWhole, "%s commits without its documents", draft)
	case !commits && slices.Contains(k.written, draft):
		k.fail(promiseWhole, "%s is discarded, and has left its documents", draft)
	}
	return p
}

// finished takes the outcome of a prepare, and returns the call that it came from.
func (k *checker) finished(o journal.Outcome) *modelCall {
	p := k.closePrepare(o.Effects.Commit, true)
	if !slices.Equal(o.Covers, p.Covers) {
		k.fail(promiseWhole, "%v were prepared, and %v are answered", p.Covers, o.Covers)
	}
	if k.saw("prepare", "written"); p.followed {
		k.saw("prepare", "written before a control")
	}
	return p.call
}

func (k *checker) discarded(d journal.Discard) {
	k.saw("discard", string(d.Draft.Discarded))
	if d.Prepare == "" {
		return
	}
	switch p := k.closePrepare(d.Prepare, false); {
	case d.Draft.Discarded == journal.Refused:
		k.refusals++
	case p.followed:
		k.saw("prepare", "called off")
	case d.Draft.Discarded == journal.Interrupted:
		k.saw("prepare", "abandoned")
	default:
		k.fail(promiseKept, "%s is called off as %s, which nobody asked for", d.Prepare, d.Draft.Discarded)
	}
}

// expectNoOpenPrepare lets a failed turn end a prepare whose documents could not be written.
func (k *checker) expectNoOpenPrepare(seq uint64, o journal.Outcome) {
	switch {
	case k.prepare == nil:
	case o.Result == journal.Failed:
		k.saw("prepare", "unwritable")
		k.closePrepare(k.prepare.ID, false).call.answer.Error = o.Error
	default:
		k.fail(promiseWhole, "outcome #%d leaves the prepare %s undecided", seq, k.prepare.ID)
	}
}
