package admin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/kv"
)

// Filter narrows a list of conversations. The zero value lets all through.
type Filter struct {
	// Search is any part of an id or of a person's name, or a phone number however it is written. Case, accents and spaces do not matter.
	Search string `json:"search,omitempty"`
	// State is waiting, retrying, failed, paused or pending, each as in [Conversation], or idle for none of those.
	State string `json:"state,omitempty"`
}

// Search lists the conversations that a filter lets through, the most recently active
// first. Those that are retrying come in the order of their replies, which attempts do not change.
// Those that are waiting come with the longest wait first.
func (a *Admin) Search(ctx context.Context, filter Filter, page Page) (Conversations, error) {
	found, err := pageOf[Conversation](page)
	if err != nil {
		return Conversations{}, err
	}
	q, err := a.queryOf(ctx, filter)
	if err != nil {
		return Conversations{}, unavailable(err)
	}
	switch filter.State {
	case "", "failed", "paused", "pending", "idle":
		err = a.listFiltered(ctx, q, found)
	case "waiting":
		err = a.listWaiting(ctx, q, found)
	case "retrying":
		err = a.listRetrying(ctx, q, found)
	default:
		return Conversations{}, fmt.Errorf("%w: the state is %.40q; use waiting, retrying, failed, paused, pending or idle", ErrInvalid, filter.State)
	}
	waiting := keySet{}
	if err == nil {
		err = a.markWaiting(ctx, waiting)
	}
	if err == nil {
		err = inParallel(ctx, found.rows, func(ctx context.Context, c *Conversation) error { return a.fillIn(ctx, c, q.pattern, waiting) })
	}
	if err != nil {
		return Conversations{}, unavailable(err)
	}
	found.rows = slices.DeleteFunc(found.rows, func(c Conversation) bool { return !q.admits(c) })
	return Conversations{Conversations: found.rows, Next: found.next, Waiting: len(waiting)}, nil
}

// query is a filter, with what it takes to apply its search.
type query struct {
	Filter
	pattern pattern
	// named has the conversations whose counters have a name that the search finds.
	named keySet
}

// queryOf reads the counters, which have the names, if there is a search.
func (a *Admin) queryOf(ctx context.Context, filter Filter) (query, error) {
	q := query{Filter: filter, pattern: patternOf(filter.Search), named: keySet{}}
	if q.pattern.whole == "" {
		return q, nil
	}
	return q, a.eachCounter(ctx, func(key names.Key, counter kv.Counter) {
		if slices.ContainsFunc(counter.Writers.All(), q.pattern.matchesName) {
			q.named[key] = true
		}
	})
}

func (q query) finds(key names.Key) bool {
	return q.named[key] || q.pattern.matchesID(key.Conversation())
}

// admits reports whether a row bears out the counter or the index by which it was picked, since those may be behind its log.
func (q query) admits(c Conversation) bool {
	if !q.pattern.matchesID(c.ID) && !q.pattern.matchesName(c.Name) {
		return false
	}
	switch q.State {
	case "waiting":
		return c.Waiting != nil
	case "retrying":
		return c.Retrying
	case "paused":
		return c.Paused
	case "pending":
		return c.Pending > 0
	}
	return true
}

func (a *Admin) listFiltered(ctx context.Context, filter query, found *pager[Conversation]) error {
	if filter.Filter == (Filter{}) {
		return a.listRecent(ctx, found, nil)
	}
	marked := keySet{}
	var err error
	switch filter.State {
	case "":
		return a.listRecent(ctx, found, filter.finds)
	case "failed":
		err = a.markFailed(ctx, marked)
	case "paused":
		err = a.markActive(ctx, marked, func(is activity) bool { return is.paused })
	case "pending":
		err = a.markActive(ctx, marked, func(is activity) bool { return is.pending })
	case "idle":
		return a.listIdle(ctx, filter, found)
	}
	if err != nil || len(marked) == 0 {
		return err
	}
	return a.listRecent(ctx, found, func(key names.Key) bool { return marked[key] && filter.finds(key) })
}

func (a *Admin) listIdle(ctx context.Context, filter query, found *pager[Conversation]) error {
	retrying, err := a.log.AllRetrying(ctx)
	if err != nil {
		return err
	}
	busy := keySet{}
	for key := range retrying {
		busy[key] = true
	}
	if err := cmp.Or(a.markFailed(ctx, busy), a.markWaiting(ctx, busy)); err != nil {
		return err
	}
	if err := a.markActive(ctx, busy, func(is activity) bool { return is.pending || is.paused }); err != nil {
		return err
	}
	return a.listRecent(ctx, found, func(key names.Key) bool { return !busy[key] && filter.finds(key) })
}

// listRetrying lists the index of replies that wait for another attempt, the newest reply first.
func (a *Admin) listRetrying(ctx context.Context, filter query, found *pager[Conversation]) error {
	index, err := a.log.AllRetrying(ctx)
	if err != nil {
		return err
	}
	for _, r := range slices.SortedFunc(maps.Values(index), func(x, y journal.Retrying) int { return cmp.Compare(y.Reply, x.Reply) }) {
		if filter.finds(r.Key) {
			_ = found.add(r.Reply, Conversation{ID: r.Key.Conversation()}) // A full page ignores further rows.
		}
	}
	return nil
}

type keySet map[names.Key]bool

// markFailed adds the conversations that have a failure.
func (a *Admin) markFailed(ctx context.Context, marked keySet) error {
	return stream.Scan(ctx, a.js, a.ns.FailureStream(), jetstream.ConsumerConfig{HeadersOnly: true}, func(stored stream.Stored) error {
		key, _ := a.ns.FailureOf(stored.Subject)
		marked[key] = true
		return nil
	})
}
