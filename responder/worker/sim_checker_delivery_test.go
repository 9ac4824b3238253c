package worker_test

import (
	"cmp"
	"slices"

	"github.com/turngate/turngate/internal/journal"
)

// receiverKind is a receiver that takes every reply in a number of pieces. One with several is a chat service.
type receiverKind struct {
	name   string
	pieces int
}

type piece struct {
	receiver string
	index    int
}

// replyFacts is what has really become of a committed reply, or of the notice of a failure.
type replyFacts struct {
	seq            uint64
	after, through uint64 // its outcome deals with the input between these
	id, text       string
	chatOnly       bool
	said           bool // it is a say, which a pause does not hold back
	attempts       []*attemptFacts
	arrived        []piece
	known          []piece // by a receipt to have arrived, so that there is no excuse for a repeat
	begun          bool
	troubled       bool // a receiver failed, or a worker stopped waiting for one
	halted         bool // a stop or a pause came after it
	ended          journal.Delivery
}

// attemptFacts is the right to send that one commit or one attempt entry gives.
type attemptFacts struct {
	seq       uint64
	barred    []piece // known when it was announced. A frozen worker's copy may still come later.
	sentTo    []string
	confirmed []piece
	cutShort  bool
}

// send is a piece of a reply as a receiver got it.
type send struct {
	reply     uint64
	id, text  string // of the whole reply
	announced uint64 // the last entry that the sender stored
	piece     piece
	result    journal.Delivery
}

func (k *checker) reply(seq uint64) *replyFacts {
	i := slices.IndexFunc(k.replies, func(r *replyFacts) bool { return r.seq == seq })
	if i < 0 {
		k.fail(promiseDelivered, "#%d is taken for a reply, and is none", seq)
		return &replyFacts{}
	}
	return k.replies[i]
}

func (k *checker) replied(seq uint64, o journal.Outcome) {
	r := &replyFacts{seq: seq, after: k.through, through: o.Through, id: cmp.Or(o.ReplyID, o.ID), text: o.Text, said: o.Speaker != ""}
	if o.Notice != nil {
		k.saw("outcome", "notice")
		r.text, r.chatOnly = o.Notice.Text, o.Notice.ChatOnly
	}
	if o.Resends > 0 {
		first := k.reply(o.Resends)
		r.arrived, r.known = slices.Clone(first.arrived), slices.Clone(first.known)
		if r.id != first.id || r.text != first.text {
			k.fail(promiseDelivered, "#%d is sent again as another reply", first.seq)
		}
	} else if slices.ContainsFunc(k.replies, func(other *replyFacts) bool { return other.id == r.id }) {
		k.fail(promiseOnce, "#%d has the id of an earlier reply", seq)
	}
	r.attempts = []*attemptFacts{{seq: seq, barred: r.known}}
	k.replies = append(k.replies, r)
}

func (k *checker) announcedAgain(r *replyFacts, seq uint64) {
	if r.halted && len(r.arrived) == 0 {
		k.fail(promiseDelivered, "#%d is tried again after a stop or a pause", r.seq)
	}
	r.attempts = append(r.attempts, &attemptFacts{seq: seq, barred: r.known})
}

func (k *checker) sent(s send) {
	k.note(k.conversation, "%v gets #%d: %s", s.piece, s.reply, s.result)
	r := k.reply(s.reply)
	i := slices.IndexFunc(r.attempts, func(a *attemptFacts) bool { return a.seq == s.announced })
	if i < 0 || slices.Contains(r.attempts[i].sentTo, s.piece.receiver) {
		k.fail(promiseDelivered, "#%d is sent with no entry to announce it", r.seq)
		return
	}
	attempt := r.attempts[i]
	// A reply that was cancelled while its worker was frozen is that worker's late copy.
	outrun := slices.ContainsFunc(k.replies, func(other *replyFacts) bool { return other.seq > r.seq && other.begun })
	switch {
	case k.erased(r.seq) && s.announced > k.lastErase:
		k.fail(promiseForgotten, "#%d is sent after the erase at #%d", r.seq, k.lastErase)
	case s.id != r.id || s.text != r.text:
		k.fail(promiseDelivered, "#%d is not sent as it was committed", r.seq)
	case outrun && !r.begun && r.ended != journal.Cancelled:
		k.fail(promiseDelivered, "#%d is first sent after a later reply", r.seq)
	case slices.Contains(attempt.barred, s.piece):
		k.fail(promiseDelivered, "#%d is sent to %s again, though it was known to have arrived", r.seq, s.piece.receiver)
	case s.piece.index > 0 && !slices.Contains(r.arrived, piece{s.piece.receiver, s.piece.index - 1}):
		k.fail(promiseDelivered, "piece %d of #%d is sent before the one that it follows", s.piece.index, r.seq)
	case slices.Contains(r.arrived, s.piece):
		k.saw("send", "repeat")
	case s.piece.index > 0:
		k.saw("send", "later piece")
	}
	r.begun = true
	attempt.sentTo = append(attempt.sentTo, s.piece.receiver)
	if s.result != journal.Delivered {
		r.troubled = true
		return
	}
	r.arrived = append(r.arrived, s.piece)
	attempt.confirmed = append(attempt.confirmed, s.piece)
}

// cutShort says that the worker which writes a receipt has run out of time to shut down, so it may not have waited for its receivers.
func (k *checker) cutShort(receipt journal.Receipt) {
	r := k.reply(receipt.Reply)
	r.begun, r.troubled = true, true
	r.attempts[receipt.Attempt-1].cutShort = true
}

func (k *checker) receipt(r *replyFacts, receipt journal.Receipt) {
	k.saw("receipt", string(receipt.Result))
	for _, part := range receipt.Parts {
		p := piece{part.Receiver, part.Index}
		if part.Result != journal.Delivered {
			continue
		}
		if !slices.Contains(r.arrived, p) {
			k.fail(promiseDelivered, "the receipt of #%d lists a piece that never arrived", r.seq)
		}
		r.known = append(r.known, p)
	}
	attempt := r.attempts[receipt.Attempt-1]
	omits := slices.ContainsFunc(attempt.confirmed, func(p piece) bool { return !slices.Contains(r.known, p) })
	if omits && !attempt.cutShort && receipt.Result != journal.Cancelled {
		k.fail(promiseDelivered, "the receipt of #%d leaves out a piece that arrived", r.seq)
	}
	if receipt.RetryAt.IsZero() {
		r.ended = receipt.Result
	}
}

func (k *checker) expectDelivered(r *replyFacts) {
	switch {
	case r.ended == journal.Cancelled && (r.halted || k.erased(r.seq)):
	case r.troubled && (r.ended == journal.Undelivered || r.ended == journal.Unknown):
		k.expectListed(r.seq)
	default:
		for _, receiver := range k.receivers {
			wanted := !r.chatOnly || receiver.pieces > 1
			if wanted && !slices.Contains(r.arrived, piece{receiver.name, receiver.pieces - 1}) {
				k.fail(promiseDelivered, "#%d never reached %s", r.seq, receiver.name)
			}
		}
	}
}
