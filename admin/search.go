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
	// Search is any part of an id. Case and white space do not matter.
	Search string `json:"search,omitempty"`
	// State is retrying, failed, paused or pending, each as in [Conversation], or idle for none of those.
	State string `json:"state,omitempty"`
}

// Search lists the conversations that a filter lets through, the most recently active
// first. Those that are retrying come in the order of their replies, which attempts do not change.
func (a *Admin) Search(ctx context.Context, filter Filter, page Page) (Conversations, error) {
	found, err := pageOf[Conversation](page)
	if err != nil {
		return Conversations{}, err
	}
	switch filter.State {
	case "", "failed", "paused", "pending", "idle":
		err = a.listFiltered(ctx, filter, found)
	case "retrying":
		err = a.listRetrying(ctx, filter, found)
	default:
		return Conversations{}, fmt.Errorf("%w: the state is %.40q; use retrying, failed, paused, pending or idle", ErrInvalid, filter.State)
	}
	if err == nil {
		err = inParallel(ctx, found.rows, a.fillIn)
	}
	if err != nil {
		return Conversations{}, unavailable(err)
	}
	if filter.State == "retrying" { // The index may have been behind.
		found.rows = slices.DeleteFunc(found.rows, func(c Conversation) bool { return !c.Retrying })
	}
	return Conversations{Conversations: found.rows, Next: found.next}, nil
}

func (f Filter) finds(key names.Key) bool {
	return strings.Contains(folded(key.Conversation()), folded(f.Search))
}

func folded(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), "")) }

func (a *Admin) listFiltered(ctx context.Context, filter Filter, found *pager[Conversation]) error {
	if filter == (Filter{}) {
		return a.listRecent(ctx, found)
	}
	marked := keySet{}
	var err error
	switch filter.State {
	case "":
		return a.listAll(ctx, found, filter.finds)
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
	return a.listAll(ctx, found, func(key names.Key) bool { return marked[key] && filter.finds(key) })
}

func (a *Admin) listIdle(ctx context.Context, filter Filter, found *pager[Conversation]) error {
	retrying, err := a.log.AllRetrying(ctx)
	if err != nil {
		return err
	}
	busy := keySet{}
	for key := range retrying {
		busy[key] = true
	}
	if err := a.markFailed(ctx, busy); err != nil {
		return err
	}
	if err := a.markCounters(ctx, busy, func(c kv.Counter) bool { return c.Pending > 0 || isPaused(c) }); err != nil {
		return err
	}
	return a.listAll(ctx, found, func(key names.Key) bool { return !busy[key] && filter.finds(key) })
}

// listRetrying lists the index of replies that wait for another attempt, the newest reply first.
func (a *Admin) listRetrying(ctx context.Context, filter Filter, found *pager[Conversation]) error {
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
	config := jetstream.ConsumerConfig{FilterSubject: a.ns.BucketKey("counters", names.Any)}
	return stream.Scan(ctx, a.js, a.ns.BucketStream("counters"), config, func(stored stream.Stored) error {
		if wanted(stream.JSONOrZero[kv.Counter](stored.Data)) {
			marked[names.Key(strings.TrimPrefix(stored.Subject, a.ns.BucketKey("counters", "")))] = true
		}
		return nil
	})
}

func isPaused(c kv.Counter) bool {
	return c.Paused && (c.PausedUntil.IsZero() || time.Now().Before(c.PausedUntil))
}
