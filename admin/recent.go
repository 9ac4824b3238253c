package admin

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

var errFewConversations = errors.New("it is cheaper to list every conversation")

// listRecent lists the conversations that are wanted, or with nil all, by their last entry at the [cursor]'s moment.
func (a *Admin) listRecent(ctx context.Context, found *pager[Conversation], wanted func(names.Key) bool) error {
	state, err := stream.State(ctx, a.js, a.ns.ChatStream())
	if err != nil {
		return err
	}
	at := parseCursor(found.Before, state.LastSeq)
	found.Before = at.before
	if wanted == nil {
		err = a.listFromTheEnd(ctx, found, state, at.moment)
	}
	if wanted != nil || errors.Is(err, errFewConversations) {
		found.rows = found.rows[:0]
		err = a.listAll(ctx, found, wanted, at.moment)
	}
	found.next = at.next(found.next)
	return err
}

// listFromTheEnd goes back through the chat stream, until that has cost as much as listAll would.
func (a *Admin) listFromTheEnd(ctx context.Context, found *pager[Conversation], state jetstream.StreamState, moment uint64) error {
	const lookupCost = 10 // Looking up one entry takes as long as scanning this many.
	seen, cost := map[names.Key]bool{}, uint64(0)
	return found.scanBack(ctx, a.js, a.ns.ChatStream(), state, jetstream.ConsumerConfig{HeadersOnly: true}, func(stored stream.Stored) error {
		cost++
		if cost > state.NumSubjects {
			return errFewConversations
		}
		key, misaddressed := a.ns.ChatKey(stored.Subject)
		if misaddressed != nil || seen[key] {
			return nil //nolint:nilerr // An entry of no conversation is passed over.
		}
		seen[key] = true
		if found.Before > 0 { // It may belong to an earlier page.
			cost += lookupCost
			if isLast, err := a.wasLast(ctx, key, stored.Seq, moment); !isLast {
				return err
			}
		}
		return found.add(stored.Seq, Conversation{ID: key.Conversation(), Active: stored.Time.UTC()})
	})
}

// wasLast reports whether the entry at seq was its conversation's last at a moment.
func (a *Admin) wasLast(ctx context.Context, key names.Key, seq, moment uint64) (bool, error) {
	tail, err := a.log.Tail(ctx, key)
	if err != nil || tail <= moment {
		return err == nil && tail == seq, err
	}
	next, err := a.log.Next(ctx, key, seq)
	return next.Seq > moment, err
}

// place is where a conversation stands in the list. Its seq is 0 if it has none.
type place struct {
	key names.Key
	seq uint64
	at  time.Time
	// routine says that a worker wrote the entry, so that it is no input.
	routine bool
}

// lastEntries returns the last entry of each conversation that is wanted, or with nil of all.
func (a *Admin) lastEntries(ctx context.Context, wanted func(names.Key) bool) (map[names.Key]place, error) {
	lasts := map[names.Key]place{} // A conversation that is written to during the scan comes twice.
	config := jetstream.ConsumerConfig{FilterSubject: a.ns.Chat(names.All), DeliverPolicy: jetstream.DeliverLastPerSubjectPolicy, HeadersOnly: true}
	err := stream.Scan(ctx, a.js, a.ns.ChatStream(), config, func(stored stream.Stored) error {
		if key, err := a.ns.ChatKey(stored.Subject); err == nil && (wanted == nil || wanted(key)) {
			lasts[key] = place{key, stored.Seq, stored.Time, journal.IsRoutine(stored.Header)}
		}
		return nil
	})
	return lasts, err
}

// listAll reads the last entry of every conversation, and lists those that are wanted.
func (a *Admin) listAll(ctx context.Context, found *pager[Conversation], wanted func(names.Key) bool, moment uint64) error {
	lasts, err := a.lastEntries(ctx, wanted)
	if err != nil {
		return err
	}
	places := slices.Collect(maps.Values(lasts))
	if err := a.rewind(ctx, places, moment); err != nil {
		return err
	}
	slices.SortFunc(places, func(x, y place) int { return cmp.Compare(y.seq, x.seq) })
	for _, p := range places {
		if p.seq > 0 {
			_ = found.add(p.seq, Conversation{ID: p.key.Conversation(), Active: p.at.UTC()}) // A full page ignores further rows.
		}
	}
	return nil
}

// rewind puts each conversation that has moved since a moment back where it then was.
func (a *Admin) rewind(ctx context.Context, places []place, moment uint64) error {
	var moved []*place
	for i := range places {
		if places[i].seq > moment {
			moved = append(moved, &places[i])
		}
	}
	reader, err := a.log.NewReader()
	if err != nil {
		return err
	}
	defer reader.Close()
	return inParallel(ctx, moved, func(ctx context.Context, item **place) error {
		p := *item
		last, err := reader.LastThrough(ctx, p.key, moment)
		p.seq, p.at = last.Seq, last.At
		return err
	})
}
