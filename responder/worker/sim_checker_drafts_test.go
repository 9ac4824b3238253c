package worker_test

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

// committed checks the outcome of a draft against the call that made it, and returns that call.
func (k *checker) committed(o journal.Outcome, at time.Time) (c *modelCall) {
	if o.Effects.Commit != "" {
		c = k.finished(o)
	} else if c = k.stands(o.Drafts[len(o.Drafts)-1], o.Covers); c.answer.Effects.Commit != nil {
		k.fail(promiseWhole, "%s commits with no prepare", draftIn(c.answer.Effects.Commit))
	}
	if c.answer.Text != o.Text || c.answer.Error != "" {
		k.fail(promiseFresh, "%q is committed, and the model gave %+v", o.Text, c.answer)
	}
	switch lacking := k.lacking(o.Covers); {
	case len(lacking) > 0 && !o.Overtaken:
		k.fail(promiseFresh, "a draft that lacks #%d stands, and is not marked overtaken", lacking[0].seq)
	case len(lacking) == 0 && o.Overtaken:
		k.fail(promiseFresh, "a draft that lacks nothing is marked overtaken")
	case o.Overtaken:
		k.saw("outcome", "overtaken")
	}
	first := k.message(o.Covers[0])
	if k.bound > 0 {
		k.saw("outcome", "bounded")
		if waited := at.Sub(first.at); waited > k.bound {
			k.fail(promiseBounded, "#%d waited %v, and may wait %v", first.seq, waited, k.bound)
		}
	}
	return c
}

// stands checks a draft where its freshness is decided, which is at its prepare or else at its outcome. It returns the draft's call.
func (k *checker) stands(draft journal.Draft, covers []uint64) *modelCall {
	last := draft.Calls[len(draft.Calls)-1]
	c := k.call(draft.Worker, last.Started)
	claimed := slices.ContainsFunc(covers, func(seq uint64) bool { return k.message(seq).claim != nil })
	k.expectFreshMessages(c, covers)
	k.expectWholeHistory(c, last.LeftOut.Lines)
	k.expectMemories(c, last.LeftOut.Memories)
	k.expectState(c, claimed)
	if claimed {
		c.outlivedReset = k.wasReset(c)
		return c
	}
	k.expectFreshHistory(c)
	for _, m := range k.lacking(covers) {
		if k.policy.MaxDiscards < 0 {
			k.fail(promiseFresh, "a draft that lacks #%d stands, though MAX_DISCARDS is -1", m.seq)
		}
	}
	return c
}

// lacking returns the messages that wait for an answer, and are not among covers.
func (k *checker) lacking(covers []uint64) (messages []*messageFacts) {
	for _, m := range k.messages {
		if m.waiting() && !slices.Contains(covers, m.seq) {
			messages = append(messages, m)
		}
	}
	return messages
}

// expectFreshMessages checks, for a commit or a claim, that what a call was asked is still what the person means.
func (k *checker) expectFreshMessages(c *modelCall, covers []uint64) {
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
}

// wasReset reports whether a reset has cleared anything that a call was shown.
func (k *checker) wasReset(c *modelCall) bool {
	return k.lastReset > c.read && len(c.history)+len(c.state) > 0
}

// expectFreshHistory checks that the history which a call was shown has not been reset, edited or deleted.
func (k *checker) expectFreshHistory(c *modelCall) {
	if k.wasReset(c) {
		k.fail(promiseFresh, "a draft stands that was shown the history or the state before the reset at #%d", k.lastReset)
	}
	for _, line := range c.history {
		if line.Role == responder.Assistant || slices.ContainsFunc(k.replies, func(r *replyFacts) bool { return r.id == line.ID }) {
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
	k.expectFreshMessages(c, claim.Covers)
	for _, m := range k.lacking(claim.Covers) {
		k.fail(promiseFresh, "a claim passes over #%d", m.seq)
	}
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
