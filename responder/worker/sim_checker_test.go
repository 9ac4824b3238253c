package worker_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

type promise string

const (
	promiseKept      promise = "Kept"
	promiseOnce      promise = "Once"
	promiseFresh     promise = "Fresh"
	promiseBounded   promise = "Bounded"
	promiseDelivered promise = "Delivered"
	promiseWhole     promise = "Whole"
	promiseClaimed   promise = "Claimed"
	promiseForgotten promise = "Forgotten"
)

// checker holds one conversation to the promises. It is told of log entries, model calls, sends, written
// documents and acknowledgements. It keeps a few facts about each message, and never forgets them. Only for histories
// does it use a ledger: one that reads every entry, unlike a worker's.
type checker struct {
	*schedule
	conversation string
	receivers    []receiverKind
	bound        time.Duration // how long a reply may take, or 0 if faults excuse any delay

	inputs      []uint64
	messages    []*messageFacts
	calls       []*modelCall
	replies     []*replyFacts
	failedTurns []uint64
	listed      []uint64 // the failures that operators have been shown
	lastReset   uint64
	lastErase   uint64   // the control that began it
	forgotten   []uint64 // the outcomes that deal with what came before an erase
	lastOutcome uint64
	through     uint64 // of that outcome
	whole       *ledger.Ledger
	memories    map[string]json.RawMessage // as the models gave them, by the ids of the committed turns

	unsaid        []journal.Entry // the says that are still to be sent
	open          []journal.Entry // the inputs after through
	past, present standing        // without those, and with them
	prepare       *prepareFacts   // nil unless one is open
	written       []string        // the drafts whose documents are written
	refusals      int             // since the last outcome
}

type messageFacts struct {
	seq      uint64
	id, text string
	at       time.Time
	staff    bool
	wake     bool // It is a wake-up.
	deleted  bool
	halted   journal.Result // how it must end, after a stop or a pause
	ended    journal.Result
	claim    *modelCall
	claimSeq uint64
}

// waiting reports whether the message is still to be answered.
func (m *messageFacts) waiting() bool {
	return !m.staff && !m.deleted && m.halted == "" && m.ended == ""
}

// modelCall is what a model was asked, and what it answers.
type modelCall struct {
	worker           string
	started          time.Time // by its worker's clock
	read             uint64    // the last entry that its worker had read
	pending, history []responder.Message
	state            json.RawMessage
	answer           turn.Answer

	messages []*messageFacts // one for each pending message
	granted  bool
	// outlivedReset says that it stands, for its claim, although what it was shown has been reset.
	outlivedReset bool
}

func (k *checker) fail(p promise, format string, args ...any) {
	violation := string(p) + ": " + fmt.Sprintf(format, args...)
	k.violations = append(k.violations, violation)
	k.note(k.conversation, "BROKEN %s", violation)
}

func (k *checker) message(seq uint64) *messageFacts {
	i := slices.IndexFunc(k.messages, func(m *messageFacts) bool { return m.seq == seq })
	if i < 0 {
		k.fail(promiseKept, "#%d is taken for a message, and is none", seq)
		return &messageFacts{}
	}
	return k.messages[i]
}

// shown finds a message of a call's prompt. An operator's retry stores an id again, so it takes the latest that was read.
func (k *checker) shown(c *modelCall, id string) *messageFacts {
	for _, m := range slices.Backward(k.messages) {
		if m.id == id && m.seq <= c.read {
			return m
		}
	}
	k.fail(promiseFresh, "a model is shown %s, which is no message", id)
	return &messageFacts{}
}

// stored takes the conversation's next entry.
func (k *checker) stored(entry journal.Entry) {
	if k.trace != nil {
		k.note(k.conversation, "#%d %s", entry.Seq, describeEntry(entry.Body))
	}
	if k.whole == nil {
		k.whole = ledger.New(k.policy.History)
	}
	defer k.whole.Apply(entry) // An outcome is checked against the state before it.
	switch body := entry.Body.(type) {
	case journal.Message:
		m := &messageFacts{seq: entry.Seq, id: body.ID, text: body.Text, at: entry.At, staff: body.Staff}
		if body.Retry.Seq > 0 {
			k.saw("retry", "turn")
		}
		k.messages = append(k.messages, m)
	case journal.Say:
		k.unsaid = append(k.unsaid, entry)
	case journal.Wake:
		k.woke(entry, body)
	case journal.Prepare:
		k.prepared(entry.Seq, body)
	case journal.Control:
		k.control(entry, body)
	case journal.Resend:
		k.saw("retry", "delivery")
	case journal.Outcome:
		k.outcome(entry, body)
	case journal.Claim:
		k.claim(entry.Seq, body)
	case journal.Discard:
		k.discarded(body)
	case journal.Attempt:
		k.announcedAgain(k.reply(body.Reply), entry.Seq)
	case journal.Receipt:
		k.receipt(k.reply(body.Reply), body)
	}
	if journal.IsInput(entry.Body) {
		k.took(entry)
	}
}

func (k *checker) control(entry journal.Entry, c journal.Control) {
	k.saw("control", string(c.Kind))
	if k.prepare != nil {
		k.prepare.meet(entry.Seq, c)
	}
	switch c.Kind {
	case journal.Edit, journal.Delete:
		for _, m := range k.messages {
			if m.id == c.ID {
				m.text = c.Text
				m.deleted = m.deleted || c.Kind == journal.Delete
			}
		}
	case journal.Stop:
		k.halt(journal.Stopped)
	case journal.PauseControl:
		k.halt(journal.TakenOver)
	case journal.Reset:
		k.lastReset = entry.Seq
	}
	if c.Erases() {
		k.saw("control", "erase")
		k.halt(journal.Stopped)
		k.lastErase, k.unsaid = entry.Seq, nil
	}
}

func (k *checker) halt(result journal.Result) {
	for _, m := range k.messages {
		if m.waiting() {
			m.halted = result
		}
	}
	for _, r := range k.replies {
		r.halted = r.halted || !r.said || result == journal.Stopped
	}
}

func (k *checker) outcome(entry journal.Entry, o journal.Outcome) {
	k.saw("outcome", string(o.Result))
	if o.Growth != nil {
		k.saw("outcome", "growth")
	}
	k.expectSaysInOrder(entry.Seq, o)
	k.expectForgotten(entry.Seq, o)
	var effects journal.Effects
	committed := entry.Seq
	if k.prepare != nil {
		committed = k.prepare.seq
	}
	if o.Resends == 0 && o.Speaker == "" && (o.Result == journal.Replied || o.Result == journal.Silent) {
		c := k.committed(o, entry.At)
		k.remembered(o, c.answer.Remember)
		effects = c.answer.Effects
		if c.outlivedReset {
			effects.State = nil
		}
	}
	k.expectNoOpenPrepare(entry.Seq, o)
	if o.Result == journal.Noted {
		k.callOffWake(o.Through)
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
		if m.seq <= o.Through && m.ended == "" && !m.staff {
			k.fail(promiseKept, "outcome #%d passes over #%d", entry.Seq, m.seq)
		}
	}
	if o.Previous != k.lastOutcome {
		k.fail(promiseKept, "outcome #%d builds on #%d, and loses the history and the pause of #%d", entry.Seq, o.Previous, k.lastOutcome)
	}
	if o.Result == journal.Failed {
		k.failedTurns = append(k.failedTurns, entry.Seq)
	}
	if o.Result == journal.Replied || o.Notice != nil {
		k.replied(entry.Seq, o)
	}
	k.affected(o, effects, committed)
	k.lastOutcome, k.through, k.refusals = entry.Seq, o.Through, 0
}

func (k *checker) end(m *messageFacts, result journal.Result) {
	if m.ended != "" {
		k.fail(promiseOnce, "#%d has ended as %s, and now ends as %s", m.seq, m.ended, result)
	}
	answered := func(other *messageFacts) bool { return other.id == m.id && other.ended == journal.Replied }
	modelFailed := func(c *modelCall) bool { return c.answer.Error != "" && slices.Contains(c.messages, m) }
	switch {
	case result == journal.Replied && slices.ContainsFunc(k.messages, answered):
		k.fail(promiseOnce, "%s gets a second reply", m.id)
	case result == journal.Withdrawn && !m.deleted:
		k.fail(promiseKept, "#%d is withdrawn, and was not deleted", m.seq)
	case (result == journal.Stopped || result == journal.TakenOver) && m.halted != result:
		k.fail(promiseKept, "#%d ends as %s, which nobody asked for", m.seq, result)
	case result == journal.Failed && m.claim != nil:
		k.saw("claim", "failed")
	case result == journal.Failed && k.refusals < limits.Refusals && !k.outwaited() && !slices.ContainsFunc(k.calls, modelFailed):
		k.fail(promiseKept, "#%d fails, though no model did", m.seq)
	}
	m.ended = result
}

// outwaited reports whether the oldest open input has waited for longer than the policy allows, in a schedule in which
// the model has failed. Its turn may then be given up in the queue, on the evidence of other conversations' calls.
func (k *checker) outwaited() bool {
	return k.sharesModel && k.modelErrors > 0 && k.now().Sub(k.open[0].At) > k.policy.ModelRetryFor
}

// acknowledged takes the acknowledgement of any entry. That of an input must follow its outcome, and the end of that outcome's delivery.
func (k *checker) acknowledged(seq uint64) {
	if !slices.Contains(k.inputs, seq) {
		return
	}
	if seq > k.through || slices.ContainsFunc(k.unsaid, func(say journal.Entry) bool { return say.Seq == seq }) {
		k.fail(promiseKept, "#%d is acknowledged, and has no outcome", seq)
	}
	for _, r := range k.replies {
		if r.after < seq && seq <= r.through && r.ended == "" {
			k.fail(promiseDelivered, "#%d is acknowledged before the delivery of #%d has ended", seq, r.seq)
		}
	}
}

// settled checks that nothing is left to do after the healthy phase.
func (k *checker) settled() {
	if len(k.open) > 0 {
		k.fail(promiseKept, "#%d never got an outcome", k.open[0].Seq)
	}
	if len(k.unsaid) > 0 {
		k.fail(promiseKept, "the say at #%d is never sent", k.unsaid[0].Seq)
	}
	if k.prepare != nil {
		k.fail(promiseWhole, "the prepare %s never ends", k.prepare.ID)
	}
	if k.present.wake != "" {
		k.fail(promiseWhole, "the wake-up of %s never comes", k.present.wake)
	}
	for _, seq := range k.failedTurns {
		k.expectListed(seq)
	}
	for _, r := range k.replies {
		k.expectDelivered(r)
	}
}

func (k *checker) expectListed(failure uint64) {
	if !slices.Contains(k.listed, failure) && !k.erased(failure) {
		k.fail(promiseKept, "the failure of #%d was never listed for operators", failure)
	}
}

// erased reports whether an erase has begun that covers an outcome.
func (k *checker) erased(outcome uint64) bool {
	return outcome < k.lastErase || slices.Contains(k.forgotten, outcome)
}
