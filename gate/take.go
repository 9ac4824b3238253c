package gate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// missesInARow is how many tasks a take finds gone before it brings the index up to date, which costs about as much.
const missesInARow = 8

var errNoTask = errors.New("no task is free")

// TakeOptions say who takes a task, and for how long.
type TakeOptions struct {
	Agent string
	// TTL is how long the hold lasts unless it is renewed. It defaults to five minutes.
	TTL time.Duration
	// Wait is how long to wait if no task is free.
	Wait time.Duration
	// IdempotencyKey makes a retry safe: the same agent, prefix and key get the same task and token.
	IdempotencyKey string
}

// Task is a document that an agent has taken, with its hold on it.
type Task struct {
	Document
	Reservation
	// Replayed says that an earlier request with this idempotency key took it.
	Replayed bool `json:"replayed,omitempty"`
}

// Take holds a document under a prefix that nobody else holds, and returns it. Older ones come first, and those that
// have been taken before come after the others. If none is free within o.Wait, or before ctx ends, the error is [ErrNotFound].
// It passes over the names under the prefix that begin with a dot.
//
// The hold is a reservation that outlasts the writes with its token. It ends when the document is deleted or
// moved, and with [Gate.Release] or its time, after which the task can be taken again.
func (g *Gate) Take(ctx context.Context, prefix string, o TakeOptions) (Task, error) {
	t, err := newTaker(prefix, o)
	if err != nil {
		return Task{}, err
	}
	waiting, cancel := context.WithTimeout(ctx, o.Wait)
	defer cancel()
	lasting := context.WithoutCancel(ctx) // A take that was broken off could leave a hold that nobody knows of.
	for asOf := time.Now(); !errors.Is(ctx.Err(), context.Canceled); asOf = time.Now().Add(-changePoll) {
		task, err := g.takeOrReplay(lasting, &t, asOf)
		if err == nil && t.id == "" && errors.Is(ctx.Err(), context.Canceled) { // Without a key, no retry can ask for it.
			_ = g.Release(lasting, task.Path, task.Token) // If this fails, the hold expires.
			break
		}
		if !errors.Is(err, errNoTask) {
			return task, err
		}
		if !backoff.Wait(waiting, changePoll) {
			break
		}
	}
	err = fmt.Errorf("%w: no document under %s is free to take; wait for one, or list the prefix to see who holds what", ErrNotFound, prefix)
	if ctx.Err() != nil {
		err = fmt.Errorf("%w (%w)", err, ctx.Err())
	}
	return Task{}, err
}

// taker is one call of [Gate.Take].
type taker struct {
	prefix, agent string
	ttl           time.Duration
	// id is the message id that its idempotency key stands for, or empty.
	id string
	// secret is what its token is made from. A retry has the same one, since no token is stored.
	secret string
	// through is how far the index had read when it last offered no task.
	through uint64
}

func newTaker(prefix string, o TakeOptions) (taker, error) {
	_, err := names.Under(prefix)
	if prefix == "" { // A worker whose variable is unset would go through every document, and delete each.
		err = errors.New("the prefix is missing; say where the tasks are, such as tasks/")
	}
	t := taker{prefix: prefix, agent: o.Agent, ttl: cmp.Or(o.TTL, defaultTTL), secret: rand.Text()}
	if o.IdempotencyKey != "" {
		t.id = digest("a take", prefix, o.Agent, o.IdempotencyKey)
		t.secret = digest("the secret of a take", prefix, o.Agent, o.IdempotencyKey)
	}
	return t, cmp.Or(invalid(err), validateTTL(o.TTL), Options{Agent: o.Agent, IdempotencyKey: o.IdempotencyKey}.validate())
}

// hold returns a free queue as the taker's.
func (t taker) hold(q queue, now time.Time) queue {
	q = queue{Until: now.Add(t.ttl), Takes: q.Takes + 1}
	q.Holder = ticket{ID: ticketID(t.token(q)), Agent: t.agent, Task: true}
	return q
}

// token returns that of a hold as it was first stored. It differs for each hold, even if a key is used again much later.
func (t taker) token(first queue) string {
	return digest(t.secret, strconv.FormatInt(first.Until.UnixNano(), 10), strconv.Itoa(first.Takes))
}

// takeOrReplay takes a task, or else finds the one that an earlier request with the same key took.
// It need not look for that first, because NATS stores no second hold under one id.
func (g *Gate) takeOrReplay(ctx context.Context, t *taker, asOf time.Time) (Task, error) {
	before := t.through
	task, err := g.takeNext(ctx, t, asOf)
	if !errors.Is(err, errNoTask) || t.through == before { // While nothing is written, no take lands either.
		return task, err
	}
	landed, err := g.archive.lookUp(ctx, largeCommits, t.id) // Any path will do.
	if err != nil || !landed.duplicate {
		return Task{}, cmp.Or(err, errNoTask)
	}
	return g.replayTake(ctx, *t, landed.last)
}

// takeNext tries the tasks that the index offers. It returns errNoTask only if the index has all that was written before asOf.
func (g *Gate) takeNext(ctx context.Context, t *taker, asOf time.Time) (Task, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.WriteTime)
	defer cancel()
	var fresh time.Time // An index that is behind will do while it offers tasks, since the append checks each.
	for misses := 0; ; {
		var next offered
		if err := g.index.use(ctx, g.archive, fresh, func() { next = g.index.nextTask(t.prefix, g.now()) }); err != nil {
			return Task{}, err
		}
		if next.path == "" {
			if !fresh.Before(asOf) {
				t.through = next.through
				return Task{}, errNoTask
			}
			fresh = asOf
			continue
		}
		task, err := g.takeOffered(ctx, *t, next)
		if !errors.Is(err, errNoTask) {
			if err != nil {
				next.round.spoilt.Store(true)
			}
			return task, err
		}
		misses++
		if misses%missesInARow == 0 {
			fresh = time.Now()
		}
	}
}

// takeOffered holds one document, or returns errNoTask if it is gone or held.
func (g *Gate) takeOffered(ctx context.Context, t taker, next offered) (Task, error) {
	doc, err := locationOf(next.path)
	if err != nil { // It bypassed the gate.
		return Task{}, errNoTask
	}
	// One cheap read rules out most of what other workers have taken, and saves the swap its own.
	seen := g.archive.quickHead(ctx, doc.at)
	if seen.seq > next.through && !seen.takeable(g.now()) {
		return Task{}, errNoTask
	}
	g.heads.remember(doc.at, seen)

	var held record
	done, err := g.swap(ctx, []names.Path{doc.at}, t.id, func(_ context.Context, heads lastRecords) ([]addition, error) {
		head, now := heads.of(doc.at), g.now()
		if !head.takeable(now) {
			return nil, errNoTask
		}
		held = head
		held.Queue = t.hold(head.Queue, now)
		held.Request = ""
		return []addition{{at: doc.at, after: head.seq, next: held}}, nil
	})
	switch {
	case err != nil:
		return Task{}, err
	case done.duplicate:
		next.round.spoilt.Store(true)
		return g.replayTake(ctx, t, done.last)
	}
	return g.task(ctx, doc, held, t.token(held.Queue))
}

func (r record) takeable(now time.Time) bool { return r.exists() && r.Queue.at(now).free() }

// task reads the content of a document that a token holds.
func (g *Gate) task(ctx context.Context, doc location, held record, token string) (Task, error) {
	held, err := g.archive.withContent(ctx, doc.at, held, g.heads.guess(doc.at))
	if err != nil {
		return Task{}, err
	}
	if !held.exists() { // It is being purged.
		return Task{}, errNoTask
	}
	task := Task{Document: held.document(doc.path), Reservation: Reservation{Token: token, Expires: held.Queue.Until}}
	task.Takes = held.Queue.Takes
	return task, nil
}

// replayTake returns the task whose hold was stored at a sequence, as it is now, if that hold has not ended.
func (g *Gate) replayTake(ctx context.Context, t taker, seq uint64) (Task, error) {
	ended := &Refusal{
		Path: t.prefix, Reason: ReservationLost,
		Cause: "a take under this idempotency key got a task, and its hold has ended",
		Next:  "Use a new key for each take.",
	}
	stored, err := stream.AskLeader(ctx, g.archive.js, g.archive.namespace.DocumentStream(), stream.Query{Seq: seq})
	if err != nil {
		return Task{}, unavailable(err)
	}
	if stored.Seq == 0 {
		return Task{}, ended
	}
	first, decodeErr := decode(stored.Seq, stored.Header, nil)
	doc, pathErr := locationOf(names.DocumentPath(stored.Subject))
	if err := cmp.Or(decodeErr, pathErr); err != nil {
		return Task{}, err
	}
	head, err := g.readHead(ctx, doc.at)
	if err != nil {
		return Task{}, err
	}
	token := t.token(first.Queue)
	if !head.Queue.at(g.now()).admits(token) {
		ended.Path = doc.path
		return Task{}, ended
	}
	task, err := g.task(ctx, doc, head, token)
	task.Replayed = err == nil
	return task, err
}

// returnLapsed stores the end of each hold on a task under a prefix that has run out of time.
// That makes it a change, with a place among the versions, which a waiter is told of once.
func (g *Gate) returnLapsed(ctx context.Context, prefix string, asOf time.Time) error {
	var paths []string
	if err := g.index.use(ctx, g.archive, asOf, func() { paths = g.index.lapsed(prefix, g.now()) }); err != nil {
		return err
	}
	return inParallel(ctx, len(paths), func(ctx context.Context, i int) error {
		doc, err := locationOf(paths[i])
		if err != nil {
			return err
		}
		_, err = g.swapOne(ctx, doc.at, func(head record) (record, error) {
			now := g.now()
			if !head.Queue.lapsed(now) {
				return record{}, errUnchanged
			}
			head.Queue = head.Queue.at(now)
			head.Request = ""
			return head, nil
		})
		if errors.Is(err, errUnchanged) {
			return nil
		}
		return err
	})
}
