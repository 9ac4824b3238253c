package sim

import (
	"slices"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/responder/internal/turn"
)

type piece struct {
	receiver string
	index    int
}

// reply is what has really become of a committed reply.
type reply struct {
	k        *checker
	seq      uint64
	id, text string
	attempts []*attempt
	arrived  []piece
	known    []piece // to have arrived, so that there is no excuse for a repeat
	begun    bool
	troubled bool // a receiver failed
	halted   bool // a stop or a pause came after it
	ended    journal.Delivery
}

// attempt is the right to send that one commit or attempt entry gives.
type attempt struct {
	reply     *reply
	seq       uint64
	used      bool
	barred    []piece // known when it was announced. A frozen worker's copy may still come later.
	confirmed []piece
}

func (k *checker) reply(seq uint64) *reply {
	i := slices.IndexFunc(k.replies, func(r *reply) bool { return r.seq == seq })
	if i < 0 {
		k.fail(delivered, "#%d is taken for a reply, and is none", seq)
		return &reply{k: k}
	}
	return k.replies[i]
}

func (k *checker) replied(seq uint64, o journal.Outcome) {
	r := &reply{k: k, seq: seq, id: o.ID, text: o.Text}
	if o.Resends > 0 {
		first := k.reply(o.Resends)
		if r.arrived, r.known = slices.Clone(first.arrived), slices.Clone(first.known); r.id != first.id || r.text != first.text {
			k.fail(delivered, "#%d is sent again as another reply", first.seq)
		}
	} else if slices.ContainsFunc(k.replies, func(other *reply) bool { return other.id == r.id }) {
		k.fail(once, "#%d has the id of an earlier reply", seq)
	}
	k.replies = append(k.replies, r)
	r.announce(seq)
}

func (r *reply) announce(seq uint64) {
	r.attempts = append(r.attempts, &attempt{reply: r, seq: seq, barred: r.known})
}

func (r *reply) announcedAgain(seq uint64) {
	if r.halted && len(r.arrived) == 0 {
		r.k.fail(delivered, "#%d is tried again after a stop or a pause", r.seq)
	}
	r.announce(seq)
}

// delivering takes a step to send, by a worker whose last append is at announcement.
func (k *checker) delivering(step turn.Deliver, announcement uint64) *attempt {
	r := k.reply(step.Seq)
	i := slices.IndexFunc(r.attempts, func(a *attempt) bool { return a.seq == announcement && !a.used })
	if i < 0 {
		k.fail(delivered, "#%d is sent with no entry to announce it", r.seq)
		return &attempt{reply: r}
	}
	if step.Outcome.ID != r.id || step.Outcome.Text != r.text {
		k.fail(delivered, "#%d is not sent as it was committed", r.seq)
	}
	// A reply that was cancelled while its worker was frozen is that worker's late copy.
	outrun := slices.ContainsFunc(k.replies, func(other *reply) bool { return other.seq > r.seq && other.begun })
	if outrun && !r.begun && r.ended != journal.Cancelled {
		k.fail(delivered, "#%d is first sent after a later reply", r.seq)
	}
	r.begun, r.attempts[i].used = true, true
	return r.attempts[i]
}

func (a *attempt) sent(p piece, result journal.Delivery) {
	r, k := a.reply, a.reply.k
	switch {
	case slices.Contains(a.barred, p):
		k.fail(delivered, "#%d is sent to %s again, though it was known to have arrived", r.seq, p.receiver)
	case p.index > 0 && !slices.Contains(r.arrived, piece{p.receiver, p.index - 1}):
		k.fail(delivered, "piece %d of #%d is sent before the one that it follows", p.index, r.seq)
	case slices.Contains(r.arrived, p):
		k.reach("send", "repeat")
	case p.index > 0:
		k.reach("send", "later piece")
	}
	if result == journal.Delivered {
		r.arrived, a.confirmed = append(r.arrived, p), append(a.confirmed, p)
	} else {
		r.troubled = true
	}
}

// concluded says that the sender has gone on to other things. Unless another
// worker took over meanwhile, nothing kept it from recording the result.
func (a *attempt) concluded() {
	if r := a.reply; len(r.attempts) > 0 && r.attempts[len(r.attempts)-1] == a {
		r.known = append(r.known, a.confirmed...)
	}
}

func (r *reply) receipt(receipt journal.Receipt) {
	r.k.reach("receipt", string(receipt.Result))
	for _, part := range receipt.Parts {
		if p := (piece{part.Receiver, part.Index}); part.Result == journal.Delivered {
			if r.known = append(r.known, p); !slices.Contains(r.arrived, p) {
				r.k.fail(delivered, "the receipt of #%d lists a piece that never arrived", r.seq)
			}
		}
	}
	if receipt.RetryAt.IsZero() {
		r.ended = receipt.Result
	}
}

func (r *reply) settled() {
	switch {
	case r.ended == journal.Cancelled && r.halted:
	case r.troubled && (r.ended == journal.Undelivered || r.ended == journal.Unknown):
		r.k.listed(r.seq)
	default:
		for _, receiver := range r.k.receivers {
			if !slices.Contains(r.arrived, piece{receiver.name, receiver.pieces - 1}) {
				r.k.fail(delivered, "#%d never reached %s", r.seq, receiver.name)
			}
		}
	}
}
