package admin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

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
	if err == nil {
		q.showMatches(found.rows)
		err = inParallel(ctx, found.rows, a.fillIn)
	}
	var waiting int
	if err == nil {
		waiting, err = a.addWaiting(ctx, found.rows)
	}
	if err != nil {
		return Conversations{}, unavailable(err)
	}
	if filter.State == "waiting" { // The index may have been behind.
		found.rows = slices.DeleteFunc(found.rows, func(c Conversation) bool { return c.Waiting == nil })
	}
	if filter.State == "retrying" { // The index may have been behind.
		found.rows = slices.DeleteFunc(found.rows, func(c Conversation) bool { return !c.Retrying })
	}
	return Conversations{Conversations: found.rows, Next: found.next, Waiting: waiting}, nil
}

// query is a filter, with what it takes to apply its search.
type query struct {
	Filter
	pattern pattern
	// named has the conversations that the search finds by a person's name, each with that name.
	named map[names.Key]string
}

// queryOf reads the counters, which have the names, if there is a search.
func (a *Admin) queryOf(ctx context.Context, filter Filter) (query, error) {
	q := query{Filter: filter, pattern: patternOf(filter.Search), named: map[names.Key]string{}}
	if q.pattern.whole == "" {
		return q, nil
	}
	return q, a.eachCounter(ctx, func(key names.Key, counter kv.Counter) {
		writers := counter.Writers.All()
		if i := slices.IndexFunc(writers, q.pattern.matchesName); i >= 0 {
			q.named[key] = writers[i]
		}
	})
}

func (q query) finds(key names.Key) bool {
	return q.named[key] != "" || q.pattern.matchesID(key.Conversation())
}

// showMatches gives each row the name that it was found by, which in a group may not be the latest.
func (q query) showMatches(rows []Conversation) {
	for i := range rows {
		key, _ := names.KeyOf(rows[i].ID) // It was made from a key.
		rows[i].Name = q.named[key]
	}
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
		err = a.markCounters(ctx, marked, isPaused)
	case "pending":
		err = a.markCounters(ctx, marked, func(c kv.Counter) bool { return c.Pending > 0 })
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
	if err := a.markCounters(ctx, busy, func(c kv.Counter) bool { return c.Pending > 0 || isPaused(c) }); err != nil {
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

// markCounters adds the conversations whose counters are wanted.
func (a *Admin) markCounters(ctx context.Context, marked keySet, wanted func(kv.Counter) bool) error {
	return a.eachCounter(ctx, func(key names.Key, counter kv.Counter) {
		if wanted(counter) {
			marked[key] = true
		}
	})
}

func (a *Admin) eachCounter(ctx context.Context, visit func(names.Key, kv.Counter)) error {
	prefix := a.ns.BucketKey("counters", "")
	config := jetstream.ConsumerConfig{FilterSubject: a.ns.BucketKey("counters", names.Any)}
	return stream.Scan(ctx, a.js, a.ns.BucketStream("counters"), config, func(stored stream.Stored) error {
		visit(names.Key(strings.TrimPrefix(stored.Subject, prefix)), stream.JSONOrZero[kv.Counter](stored.Data))
		return nil
	})
}

func isPaused(c kv.Counter) bool {
	return c.Paused && (c.PausedUntil.IsZero() || time.Now().Before(c.PausedUntil))
}
