package responder_test

import (
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/responder"
)

// began takes the start of a model call. A worker whose read ended before a claim may
// start one. That call can neither claim nor commit, so it costs only tokens.
func (k *checker) began(c *modelCall) {
	k.calls = append(k.calls, c)
	for _, pending := range c.pending {
		m := k.shown(c, pending.ID)
		c.messages = append(c.messages, m)
		if m.claim != nil && m.claimSeq <= c.read {
			k.fail(promiseClaimed, "#%d was claimed, and runs again", m.seq)
		}
	}
}

func (k *checker) call(worker string, started time.Time) *modelCall {
	for _, c := range slices.Backward(k.calls) {
		if c.worker == worker && c.started.Equal(started) {
			return c
		}
	}
	k.fail(promiseFresh, "the log names a call that %s never made", worker)
	return &modelCall{}
}

// committed checks the outcome of a draft against the call that made it.
func (k *checker) committed(o journal.Outcome, at time.Time) {
	draft := o.Drafts[len(o.Drafts)-1]
	c := k.call(draft.Worker, draft.Calls[len(draft.Calls)-1].Started)
	if c.answer.Text != o.Text || c.answer.Error != "" {
		k.fail(promiseFresh, "%q is committed, and the model gave %+v", o.Text, c.answer)
	}
	k.expectFreshMessages(c, o.Covers, o.Overtaken)
	k.expectWholeHistory(c, draft.Calls[len(draft.Calls)-1].LeftOut.Lines)
	first := k.message(o.Covers[0])
	if first.claim == nil {
		k.expectFreshHistory(c)
	}
	if o.Overtaken {
		k.saw("outcome", "overtaken")
	}
	if o.Overtaken && k.policy.MaxDiscards < 0 && first.claim == nil {
		k.fail(promiseFresh, "a reply is overtaken, though MAX_DISCARDS is -1")
	}
	if k.bound > 0 {
		k.saw("outcome", "bounded")
		if waited := at.Sub(first.at); waited > k.bound {
			k.fail(promiseBounded, "#%d waited %v, and may wait %v", first.seq, waited, k.bound)
		}
	}
}

// expectFreshMessages checks, for a commit or a claim, that what a call was asked is still what the person means.
func (k *checker) expectFreshMessages(c *modelCall, covers []uint64, overtaken bool) {
	if len(covers) != len(c.messages) {
		k.fail(promiseFresh, "a draft of %d messages stands for %v", len(c.messages), covers)
	}
	for i, m := range c.messages {
		switch {
		case m.claim != nil && m.claim != c:
			k.fail(promiseClaimed, "#%d was claimed, and another call stands for it", m.seq)
		case m.halted != "":
			k.fail(promiseFresh, "a draft for #%d stands after a stop or a pause", m.seq)
		case m.deleted || m.text != c.pending[i].Text || !slices.Contains(covers, m.seq):
			k.fail(promiseFresh, "a draft stands that used text which #%d no longer has", m.seq)
		}
	}
	for _, m := range k.messages {
		if m.waiting() && !overtaken && !slices.Contains(covers, m.seq) {
			k.fail(promiseFresh, "a draft that lacks #%d stands, and is not marked overtaken", m.seq)
		}
	}
}

// expectFreshHistory checks that the history which a call was shown has not been reset, edited or deleted.
func (k *checker) expectFreshHistory(c *modelCall) {
	if len(c.history) > 0 && k.lastReset > c.read {
		k.fail(promiseFresh, "a draft stands that was shown the history before the reset at #%d", k.lastReset)
	}
	for _, line := range c.history {
		if line.Role == responder.Assistant {
			continue
		}
		if m := k.shown(c, line.ID); m.deleted || m.text != line.Text {
			k.fail(promiseFresh, "a draft stands whose history has text which #%d no longer has", m.seq)
		}
	}
}

// expectWholeHistory checks that a call was shown all of the history, but for the oldest lines that it says it left out.
func (k *checker) expectWholeHistory(c *modelCall, leftOut int) {
	want := k.whole.At(c.read).Heard()
	same := func(line journal.Line, m responder.Message) bool { return line.ID == m.ID && line.Text == m.Text }
	if leftOut > len(want) || !slices.EqualFunc(want[leftOut:], c.history, same) {
		k.fail(promiseKept, "a draft stands that was shown %d lines of a history of %d, or other ones", len(c.history)+leftOut, len(want))
	}
}

func (k *checker) claim(seq uint64, claim journal.Claim) {
	c := k.call(claim.Worker, claim.Call)
	k.expectFreshMessages(c, claim.Covers, false)
	k.expectFreshHistory(c)
	for _, m := range c.messages {
		if m.ended != "" {
			k.fail(promiseClaimed, "#%d is claimed after it ended", m.seq)
		}
		m.claim, m.claimSeq = c, seq
	}
}

// told takes the answer to a call's claim.
func (k *checker) told(c *modelCall, fresh bool) {
	switch {
	case !fresh:
		k.saw("claim", "denied")
		return
	case c.granted:
		k.saw("claim", "granted again")
	default:
		k.saw("claim", "granted")
	}
	c.granted = true
	for _, m := range c.messages {
		if m.claim != c {
			k.fail(promiseClaimed, "a call hears yes, and the log has no claim of its on #%d", m.seq)
		}
	}
}
