package sim

import (
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
)

type promise string

const (
	kept      promise = "Kept"
	once      promise = "Once"
	fresh     promise = "Fresh"
	bounded   promise = "Bounded"
	delivered promise = "Delivered"
	claimed   promise = "Claimed"
)

type violation struct {
	promise promise
	detail  string
}

func (v *violation) String() string { return string(v.promise) + ": " + v.detail }

// checker holds one conversation to the promises. It sees what really happens,
// and shares no logic with the ledger: it keeps a few facts about each message, and never forgets them.
type checker struct {
	*world
	failures *[]uint64 // the index that operators read

	messages    []*message
	calls       []*call
	replies     []*reply
	failedTurns []uint64
	pausedUntil instant
	lastOutcome uint64
	through     uint64 // of that outcome
	lastInput   uint64
}

type message struct {
	seq      uint64
	id, text string
	at       instant
	context  bool // it needs no answer
	deleted  bool
	halted   journal.Result // how it must end, after a stop or a pause
	ended    journal.Result
	claim    *call
	claimSeq uint64
}

// waiting reports whether the message is still to be answered.
func (m *message) waiting() bool { return !m.context && !m.deleted && m.halted == "" && m.ended == "" }

func (k *checker) message(seq uint64) *message {
	i := slices.IndexFunc(k.messages, func(m *message) bool { return m.seq == seq })
	if i < 0 {
		k.fail(kept, "#%d is taken for a message, and is none", seq)
		return &message{}
	}
	return k.messages[i]
}

func (k *checker) stored(entry journal.Entry) {
	switch body := entry.Body.(type) {
	case journal.Message:
		m := &message{seq: entry.Seq, id: body.ID, text: body.Text, at: k.now, context: body.Staff}
		if k.now < k.pausedUntil {
			m.halted = journal.TakenOver
		}
		k.messages, k.lastInput = append(k.messages, m), entry.Seq
	case journal.Control:
		if k.control(body); body.Kind != journal.Typing {
			k.lastInput = entry.Seq
		}
	case journal.Outcome:
		k.outcome(entry.Seq, body)
	case journal.Claim:
		k.claim(entry.Seq, body)
	case journal.Discard:
		k.reach("discard", string(body.Draft.Discarded))
	case journal.Attempt:
		k.reply(body.Reply).announcedAgain(entry.Seq)
	case journal.Receipt:
		k.reply(body.Reply).receipt(body)
	}
}

func (k *checker) control(c journal.Control) {
	k.reach("control", string(c.Kind))
	switch c.Kind {
	case journal.Edit, journal.Delete:
		for _, m := range k.messages {
			if m.id == c.ID {
				m.text, m.deleted = c.Text, m.deleted || c.Kind == journal.Delete
			}
		}
	case journal.Stop:
		k.halt(journal.Stopped)
	case journal.PauseControl:
		k.halt(journal.TakenOver)
		if k.pausedUntil = max(k.pausedUntil, k.now+c.Duration()); c.For == "" {
			k.pausedUntil = never
		}
	case journal.Resume:
		k.pausedUntil = 0
	}
}

func (k *checker) halt(result journal.Result) {
	for _, m := range k.messages {
		if m.waiting() {
			m.halted = result
		}
	}
	for _, r := range k.replies {
		r.halted = true
	}
}

func (k *checker) outcome(seq uint64, o journal.Outcome) {
	k.reach("outcome", string(o.Result))
	for _, seq := range o.Covers {
		if m := k.message(seq); m.ended != "" {
			k.fail(once, "#%d has ended as %s, and now ends as %s", seq, m.ended, o.Result)
		}
	}
	if o.Resends == 0 && (o.Result == journal.Replied || o.Result == journal.Silent) {
		k.committed(o)
	}
	for _, seq := range o.Covers {
		k.end(k.message(seq), o.Result)
	}
	for _, seq := range o.Deleted {
		if m := k.message(seq); m.ended == "" {
			k.end(m, journal.Withdrawn)
		}
	}
	for _, m := range k.messages {
		if m.seq <= o.Through && m.ended == "" && !m.context {
			k.fail(kept, "outcome #%d passes over #%d", seq, m.seq)
		}
	}
	if o.Previous != k.lastOutcome {
		k.fail(kept, "outcome #%d builds on #%d, and loses the history and the pause of #%d", seq, o.Previous, k.lastOutcome)
	}
	switch k.lastOutcome, k.through = seq, o.Through; o.Result {
	case journal.Replied:
		k.replied(seq, o)
	case journal.Failed:
		k.failedTurns = append(k.failedTurns, seq)
		if o.Notice != nil {
			k.replied(seq, o)
		}
	}
}

func (k *checker) end(m *message, result journal.Result) {
	switch m.ended = result; result {
	case journal.Withdrawn:
		if !m.deleted {
			k.fail(kept, "#%d is withdrawn, and was not deleted", m.seq)
		}
	case journal.Stopped, journal.TakenOver:
		if m.halted != result {
			k.fail(kept, "#%d ends as %s, which nobody asked for", m.seq, result)
		}
	case journal.Failed:
		if m.claim != nil {
			k.reach("claim", "failed")
		} else if !slices.ContainsFunc(k.calls, func(c *call) bool { return c.answer.Error != "" && c.asked(m) }) {
			k.fail(kept, "#%d fails, though no model did", m.seq)
		}
	}
}

// committed checks the outcome of a draft against the call that made it.
func (k *checker) committed(o journal.Outcome) {
	draft := o.Drafts[len(o.Drafts)-1]
	c := k.call(draft.Worker, draft.Calls[len(draft.Calls)-1].Started)
	if c.answer.Text != o.Text || c.answer.Error != "" {
		k.fail(fresh, "%q is committed, and the model gave %+v", o.Text, c.answer)
	}
	if o.Overtaken {
		k.reach("outcome", "overtaken")
	}
	k.upToDate(c, o.Covers, o.Overtaken)
	first := k.message(o.Covers[0])
	if o.Overtaken && k.policy.MaxDiscards < 0 && first.claim == nil {
		k.fail(fresh, "a reply is overtaken, though MAX_DISCARDS is -1")
	}
	if k.nonStop {
		if k.reach("schedule", "non-stop"); k.now-first.at > k.bound() {
			k.fail(bounded, "#%d waited %v, and may wait %v", first.seq, k.now-first.at, k.bound())
		}
	}
}

// bound is the promise's, plus time for the store and receivers, and for one
// wait at the lease if the turn before ran on another worker. With a model slower
// than MAX_WAIT, that turn may also outlast a message's first window.
func (w *world) bound() time.Duration {
	const overhead = gatherFor + 50*time.Millisecond
	drafts := time.Duration(w.policy.MaxDiscards+1) * (w.policy.MaxWait + w.modelTime + overhead)
	return drafts + leaseBackoff.Longest + max(0, w.modelTime-w.policy.MaxWait)
}

// upToDate checks, for a commit or a claim, that a call's prompt is still what the person means.
func (k *checker) upToDate(c *call, covers []uint64, overtaken bool) {
	if len(covers) != len(c.prompt.Messages) {
		k.fail(fresh, "a draft of %d messages stands for %v", len(c.prompt.Messages), covers)
	}
	isClaimed := false
	for _, in := range c.prompt.Messages {
		m := k.message(in.Seq)
		switch isClaimed = m.claim == c; {
		case m.claim != nil && m.claim != c:
			k.fail(claimed, "#%d was claimed, and another call stands for it", m.seq)
		case m.halted != "":
			k.fail(fresh, "a draft for #%d stands after a stop or a pause", m.seq)
		case m.deleted || m.text != in.Text || !slices.Contains(covers, m.seq):
			k.fail(fresh, "a draft stands that used text which #%d no longer has", m.seq)
		}
	}
	for _, m := range k.messages {
		if m.waiting() && !overtaken && !slices.Contains(covers, m.seq) {
			k.fail(fresh, "a draft that lacks #%d stands, and is not marked overtaken", m.seq)
		}
	}
	for _, line := range c.prompt.History {
		if line.Role == journal.Assistant || isClaimed {
			continue
		}
		if m := k.message(line.Seq); m.deleted || m.text != line.Text {
			k.fail(fresh, "a draft stands whose history has text which #%d no longer has", m.seq)
		}
	}
}

func (k *checker) call(worker string, started time.Time) *call {
	for _, c := range slices.Backward(k.calls) {
		if c.worker == worker && c.started.Equal(started) {
			return c
		}
	}
	k.fail(fresh, "the log names a call that %s never made", worker)
	return &call{}
}

func (c *call) asked(m *message) bool {
	for _, in := range c.prompt.Messages {
		if in.Seq == m.seq {
			return true
		}
	}
	return false
}

// began lets a worker whose read ended before a claim start a call. That call
// can neither claim nor commit, so it costs only tokens.
func (k *checker) began(c *call, unread uint64) {
	if k.calls = append(k.calls, c); c.prompt.Speculative {
		k.reach("call", "speculative")
	}
	for _, in := range c.prompt.Messages {
		if m := k.message(in.Seq); m.claim != nil && m.claimSeq < unread {
			k.fail(claimed, "#%d was claimed, and runs again", m.seq)
		}
	}
}

func (k *checker) claim(seq uint64, claim journal.Claim) {
	c := k.call(claim.Worker, claim.Call)
	k.upToDate(c, claim.Covers, false)
	for _, covered := range claim.Covers {
		m := k.message(covered)
		if m.claim, m.claimSeq = c, seq; m.ended != "" {
			k.fail(claimed, "#%d is claimed after it ended", m.seq)
		}
	}
}

func (k *checker) granted(c *call) {
	k.reach("claim", "granted")
	for _, in := range c.prompt.Messages {
		if k.message(in.Seq).claim != c {
			k.fail(claimed, "a call hears yes, and the log has no claim of its on #%d", in.Seq)
		}
	}
}

func (k *checker) acknowledged(seq uint64) {
	if seq > k.through {
		k.fail(kept, "#%d is acknowledged, and has no outcome", seq)
	}
}

// settled checks that nothing is left to do after the healthy phase.
func (k *checker) settled() {
	if k.lastInput > k.through {
		k.fail(kept, "#%d never got an outcome", k.lastInput)
	}
	for _, seq := range k.failedTurns {
		k.listed(seq)
	}
	for _, r := range k.replies {
		r.settled()
	}
}

func (k *checker) listed(failure uint64) {
	if !slices.Contains(*k.failures, failure) {
		k.fail(kept, "the failure of #%d is not listed for operators", failure)
	}
}
