package journal

import (
	"context"
	"errors"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

const walkStalls = 30 // about two seconds

// Entry asks the leader for the entry at seq, and says whose it is. Its body is nil if there is none.
func (l Log) Entry(ctx context.Context, seq uint64) (names.Key, Entry, error) {
	return l.ask(ctx, stream.Query{Seq: seq})
}

// EntryOf is [Log.Entry] for one conversation. Its body is also nil if the entry is another's.
func (l Log) EntryOf(ctx context.Context, key names.Key, seq uint64) (Entry, error) {
	owner, entry, err := l.Entry(ctx, seq)
	if owner != key {
		return Entry{}, err
	}
	return entry, err
}

// Last asks the leader for a conversation's last entry. Its body is nil if there is none.
func (l Log) Last(ctx context.Context, key names.Key) (Entry, error) {
	_, entry, err := l.ask(ctx, stream.Query{LastFor: l.Namespace.Chat(key)})
	return entry, err
}

// Next asks the leader for the entry of a conversation that follows the sequence after. Its body is nil if there is none.
func (l Log) Next(ctx context.Context, key names.Key, after uint64) (Entry, error) {
	_, entry, err := l.ask(ctx, stream.Query{Seq: after + 1, NextFor: l.Namespace.Chat(key)})
	return entry, err
}

func (l Log) ask(ctx context.Context, query stream.Query) (names.Key, Entry, error) {
	stored, err := stream.AskLeader(ctx, l.JetStream, l.Namespace.ChatStream(), query)
	key, misaddressed := l.Namespace.ChatKey(stored.Subject)
	if misaddressed != nil {
		return "", Entry{}, err
	}
	entry, _ := l.EntryFrom(key, stored)
	return key, entry, nil
}

// WalkTurn visits a conversation's entries up to its end. It begins at the last outcome that precedes the sequence
// before, or earlier if that outcome left input open. With a before of 0, it begins at the newest outcome, and so
// visits all that the present state rests on, except for the history.
func (l Log) WalkTurn(ctx context.Context, key names.Key, before uint64, visit func(Entry)) error {
	return l.walk(ctx, key, 0, visit, func(r *Reader, tail uint64) (uint64, error) {
		outcome, err := r.lastOutcome(ctx, key, tail, before)
		return max(turnStart(outcome), 1), err
	})
}

// WalkTurns visits a conversation's entries that lie before the sequence before, or 0 for
// its end. It begins early enough for the last n turns among them, and the outcome before those.
func (l Log) WalkTurns(ctx context.Context, key names.Key, before uint64, n int, visit func(Entry)) error {
	return l.walk(ctx, key, before, visit, func(r *Reader, tail uint64) (uint64, error) {
		entry, err := r.lastOutcome(ctx, key, tail, before)
		for range n {
			outcome, _ := entry.Body.(Outcome)
			if outcome.Previous == 0 {
				return 1, err
			}
			entry, _ = r.Get(ctx, key, outcome.Previous) // If it cannot be had, the walk begins at the beginning.
		}
		return max(turnStart(entry), 1), err
	})
}

// lastOutcome finds the last outcome before the sequence before, or up to the tail if that is 0. Its body is nil if there is none.
func (r *Reader) lastOutcome(ctx context.Context, key names.Key, tail, before uint64) (found Entry, err error) {
	start := func(entry Entry) uint64 {
		if reply, _ := AttemptOf(entry.Body); reply > 0 { // This skips all of that reply's attempts.
			entry, _ = r.Get(ctx, key, reply)
		}
		if turnStart(entry) > 0 {
			found = entry
		}
		return found.Seq
	}
	if before == 0 { // Most logs end in an outcome or its receipt, and a step back costs NATS a look at every subject of a block.
		if last, _ := r.Get(ctx, key, tail); start(last) > 0 {
			return found, nil
		}
	}
	_, err = r.findStart(ctx, key, lastBefore(tail, before), start)
	return found, err
}

// turnStart is the first entry that the state after an outcome rests on. It is 0 for any other entry.
func turnStart(entry Entry) uint64 {
	if outcome, ends := entry.Body.(Outcome); ends {
		return min(outcome.Settled()+1, entry.Seq)
	}
	return 0
}

// WalkLast visits at least the last n entries of a conversation that lie before the sequence before, or 0 for its end.
func (l Log) WalkLast(ctx context.Context, key names.Key, before uint64, n int, visit func(Entry)) error {
	return l.walk(ctx, key, before, visit, func(r *Reader, tail uint64) (uint64, error) {
		return r.findStart(ctx, key, lastBefore(tail, before), nthOrFirst(n, func(Entry) bool { return false }))
	})
}

// WalkAfter visits a conversation's entries that follow the sequence after. If there are none, that takes one request.
func (l Log) WalkAfter(ctx context.Context, key names.Key, after uint64, visit func(Entry)) error {
	if tail, err := l.Tail(ctx, key); err != nil || tail <= after {
		return err
	}
	return l.walk(ctx, key, 0, visit, func(*Reader, uint64) (uint64, error) { return after + 1, nil })
}

// Since returns a conversation's last entries, from one that isFirst accepts, or else about the last n. It asks isFirst newest first.
// They may begin earlier if a replica is behind, and may end with entries that were added meanwhile, which isFirst has not seen.
func (l Log) Since(ctx context.Context, key names.Key, n int, isFirst func(Entry) bool) (entries []Entry, err error) {
	err = l.walk(ctx, key, 0, func(entry Entry) { entries = append(entries, entry) }, func(r *Reader, tail uint64) (uint64, error) {
		return r.findStart(ctx, key, tail, nthOrFirst(n, isFirst))
	})
	return entries, err
}

// Reaches returns a test for [Log.Since] that accepts the message with an id, or the outcome that was sent under it.
func Reaches(id string) func(Entry) bool {
	var reply uint64
	return func(entry Entry) bool {
		receipt, _ := entry.Body.(Receipt)
		if slices.ContainsFunc(receipt.Parts, func(part Part) bool { return part.Message == id }) {
			reply = max(reply, receipt.Reply)
		}
		m, isMessage := entry.Body.(Message)
		return isMessage && m.ID == id || entry.Seq <= reply
	}
}

// nthOrFirst returns a start for findStart: the nth entry that it is shown, or an earlier one that isFirst accepts.
func nthOrFirst(n int, isFirst func(Entry) bool) func(Entry) uint64 {
	return func(entry Entry) uint64 {
		n--
		if n > 0 && !isFirst(entry) {
			return 0
		}
		return entry.Seq
	}
}

// walk visits the entries from the sequence that start finds. It stops before end, or at the conversation's
// tail if end is 0. Unlike a read it is never out of date, because it asks the leader where the tail is.
// Of a memory it shows only the size.
func (l Log) walk(ctx context.Context, key names.Key, end uint64, visit func(Entry), start func(r *Reader, tail uint64) (uint64, error)) error {
	tail, err := l.Tail(ctx, key)
	if err != nil || tail == 0 {
		return err
	}
	if l, err = l.asMarked(ctx); err != nil {
		return err
	}
	r, err := l.NewReader()
	if err != nil {
		return err
	}
	defer r.Close()
	from, err := start(r, tail)
	if err != nil {
		return err
	}
	for stalls := 0; from <= lastBefore(tail, end); {
		page, err := r.Read(ctx, key, from)
		if len(page.Entries) == 0 && err == nil {
			stalls++
			if stalls == walkStalls {
				return errors.New("a replica is too far behind")
			}
			err = backoff.Conflict.Sleep(ctx, stalls)
		}
		if err != nil {
			return err
		}
		for _, entry := range page.Entries {
			if end == 0 || entry.Seq < end {
				visit(withoutMemory(entry))
			}
			from = entry.Seq + 1
		}
	}
	return nil
}

// lastBefore returns the last sequence up to tail that lies before seq, or tail itself if seq is 0.
func lastBefore(tail, seq uint64) uint64 { return stream.Range{Last: tail}.Before(seq).Last }

// Tail returns the sequence of a conversation's last entry, or 0 if it has none.
func (l Log) Tail(ctx context.Context, key names.Key) (uint64, error) {
	last, err := l.last(ctx, l.Namespace.Chat(key))
	return last.Seq, err
}

func (l Log) last(ctx context.Context, subject string) (stream.Stored, error) {
	return stream.AskLeader(ctx, l.JetStream, l.Namespace.ChatStream(), stream.Query{LastFor: subject})
}

// LastOutcomes returns the sequence of each conversation's last outcome. It reads the headers of the whole stream.
func (l Log) LastOutcomes(ctx context.Context) (map[names.Key]uint64, error) {
	last := map[names.Key]uint64{}
	config := jetstream.ConsumerConfig{HeadersOnly: true}
	err := stream.Scan(ctx, l.JetStream, l.Namespace.ChatStream(), config, func(stored stream.Stored) error {
		key, misaddressed := l.Namespace.ChatKey(stored.Subject)
		if misaddressed == nil && stored.Header.Get(kindHeader) == (Outcome{}).kind() {
			last[key] = stored.Seq
		}
		return nil
	})
	return last, err
}
