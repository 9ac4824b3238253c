package sim

import (
	"errors"
	"slices"
	"sort"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/kv"
	"github.com/turngate/turngate/responder/internal/turn"
)

var errTimeout = errors.New("no answer from the store")

// chat is what the store holds of one conversation.
type chat struct {
	*world
	key      names.Key
	log      []journal.Entry // with what retention has removed, which a replica may still have
	removals []removal
	counter  cell[kv.Counter]
	timer    cell[kv.Timer]
	lease    cell[kv.Lease]
	failures []uint64
	said     int
	check    *checker
}

type removal struct {
	at      instant
	through uint64
}

func newChat(w *world, key names.Key) *chat {
	c := &chat{world: w, key: key, log: make([]journal.Entry, 0, 32)}
	c.check = &checker{world: w, failures: &c.failures}
	return c
}

func (c *chat) store(body journal.Body) uint64 {
	c.lastSeq++
	entry := journal.Entry{Seq: c.lastSeq, At: epoch.Add(c.now), Body: body}
	if c.log = append(c.log, entry); c.trace != nil {
		c.note(string(c.key), "#%d %s", entry.Seq, describeBody(body))
	}
	c.check.stored(entry)
	if journal.IsInput(body) {
		message, ok := body.(journal.Message)
		c.consumer.add(c, turn.Arrival{Seq: entry.Seq, At: entry.At, Control: !ok || !message.NeedsAnswer()})
	}
	return entry.Seq
}

func (c *chat) storeIfLast(record journal.Record, after uint64) (uint64, error) {
	_, commit := record.(journal.Outcome)
	if after == c.log[len(c.log)-1].Seq || commit && c.flaw == unconditionalCommit {
		return c.store(record), nil
	}
	c.reach("refused", journal.KindOf(record))
	return 0, stream.ErrRefused
}

func (c *chat) removeThrough(seq uint64) {
	if c.removals = append(c.removals, removal{c.now, seq}); c.trace != nil {
		c.note(string(c.key), "entries through #%d are removed", seq)
	}
	c.consumer.drop(c, seq)
}

// replica is the log as it was at a time.
func (c *chat) replica(at instant) []journal.Entry {
	entries := c.log
	for then := epoch.Add(at); len(entries) > 0 && entries[len(entries)-1].At.After(then); {
		entries = entries[:len(entries)-1]
	}
	for _, r := range c.removals {
		if r.at <= at {
			entries = since(entries, r.through+1)
		}
	}
	return entries
}

func since(entries []journal.Entry, seq uint64) []journal.Entry {
	return entries[sort.Search(len(entries), func(i int) bool { return entries[i].Seq >= seq }):]
}

func (c *chat) read(reader string, from uint64) journal.Page {
	at := c.now
	if c.suffers(staleRead, reader) {
		at -= c.upTo(pick(c.world, 50*time.Millisecond, 3*leaseTTL))
	}
	entries := since(c.replica(at), from)
	if len(entries) > 2 && c.suffers(shortPage, reader) {
		return journal.Page{Entries: entries[:2+c.rng.IntN(len(entries)-2)], More: true}
	}
	return journal.Page{Entries: entries}
}

// cell is a key of a bucket. The loop of kv.Cell.Change comes to one atomic
// step, except that a change which writes nothing may rest on an old value.
type cell[T any] struct{ value, previous T }

func (c *cell[T]) change(w *world, writer string, change func(T) (T, bool)) (T, error) {
	next, wanted := change(c.value)
	if !wanted {
		if _, wanted = change(c.previous); !wanted && w.suffers(staleRead, writer) {
			return c.previous, nil
		}
		return c.value, nil
	}
	if w.suffers(lostWrite, writer) {
		return c.value, errTimeout
	}
	if c.previous, c.value = c.value, next; w.suffers(lostAck, writer) {
		return c.previous, errTimeout
	}
	return next, nil
}

// consumer hands each input to some worker, again and again until it is acknowledged.
type consumer struct {
	*world
	unacked []*input // in log order
}

type input struct {
	turn.Arrival
	chat *chat
	due  instant // of the next delivery, or never
}

func (q *consumer) add(c *chat, arrival turn.Arrival) {
	in := &input{Arrival: arrival, chat: c}
	q.unacked = append(q.unacked, in)
	q.deliverAfter(in, q.upTo(5*time.Millisecond))
}

func (q *consumer) floor() uint64 {
	if len(q.unacked) > 0 {
		return q.unacked[0].Seq - 1
	}
	return q.lastSeq
}

func (q *consumer) deliverAfter(in *input, wait time.Duration) {
	if in.due == never {
		return
	}
	in.due = q.now + wait
	q.plan(in.due, nil, func() {
		if in.due <= q.now {
			q.deliver(in)
		}
	})
}

// deliver spares an input that a running worker holds, since that worker reports progress.
func (q *consumer) deliver(in *input) {
	q.deliverAfter(in, leaseTTL)
	holder := slices.IndexFunc(q.workers, func(w *worker) bool { return w.running() && w.holds(in) })
	if holder >= 0 && !q.suffers(lostSignal, q.workers[holder].id) {
		return
	}
	// Workers forward to the one that a conversation hashes to, but need not agree on which that is.
	to := q.workers[0]
	if !to.running() || q.chance(0.4) {
		to = pick(q.world, q.workers...)
	}
	q.after(0, to, func() { to.accept(in) })
}

func (q *consumer) acknowledge(in *input) {
	in.due = never
	q.unacked = slices.DeleteFunc(q.unacked, func(other *input) bool { return other == in })
}

// drop forgets inputs that have left the log.
func (q *consumer) drop(c *chat, through uint64) {
	for _, in := range slices.Clone(q.unacked) {
		if in.chat == c && in.Seq <= through {
			q.acknowledge(in)
		}
	}
}
