package worker_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/window"
	"github.com/turngate/turngate/kv"
	"github.com/turngate/turngate/responder"
	"github.com/turngate/turngate/responder/worker"
)

var errInjected = errors.New("a fault was put in")

// wrap puts faults into a worker's ports, and shows the checkers what passes through them.
func (p *simWorker) wrap(inner worker.Ports) worker.Ports {
	return worker.Ports{
		Log:       faultyLog{p, inner.Log},
		Documents: faultyDecisions{p, inner.Documents},
		Acks:      faultyAcks{p, inner.Acks},
		Counter:   faultyCells(p, inner.Counter),
		PutTimer:  inner.PutTimer,
		Lease:     faultyCells(p, inner.Lease),
	}
}

// operate does something outside the worker, under the lock, unless the worker has crashed or ctx has ended.
func (p *simWorker) operate(ctx context.Context, key names.Key, operation func(*simChat) error) (err error) {
	p.pass(key)
	defer p.pass(key)
	p.locked(func() {
		switch {
		case p.dead:
			err = errInjected
		case ctx.Err() != nil:
			err = ctx.Err()
		default:
			err = operation(p.chat(key))
		}
	})
	return err
}

// write does a write that may fail, seem to fail, or land late. The caller holds the lock.
func (p *simWorker) write(now func() error, late func()) error {
	switch {
	case p.suffers(failedWrite, p.name):
		return errInjected
	case late != nil && p.suffers(lateWrite, p.name):
		p.after(p.upTo(pick(p.schedule, 10*time.Millisecond, simLeaseTTL)), late)
		return errInjected
	}
	err := now()
	if err == nil && p.suffers(unseenWrite, p.name) {
		return pick(p.schedule, errInjected, stream.ErrRefused) // A request that is repeated meets its own write.
	}
	return err
}

// faultyLog never passes a context on, so that no write is still on its way once the lock is released.
type faultyLog struct {
	*simWorker
	inner worker.EntryLog
}

func (l faultyLog) Read(ctx context.Context, key names.Key, from uint64) (page journal.Page, err error) {
	err = l.operate(ctx, key, func(*simChat) error {
		page, err = l.inner.Read(context.Background(), key, from)
		page = l.spoil(l.name, page)
		if len(page.Entries) > 0 {
			l.lastRead[key] = page.Entries[len(page.Entries)-1].Seq
		}
		l.note(l.name, "reads %s from #%d, and has seen #%d", key, from, l.lastRead[key])
		return err
	})
	return page, err
}

func (l faultyLog) Get(ctx context.Context, key names.Key, seq uint64) (entry journal.Entry, err error) {
	err = l.operate(ctx, key, func(*simChat) error {
		if l.suffers(staleRead, l.name) {
			return journal.ErrNotFound
		}
		entry, err = l.inner.Get(context.Background(), key, seq)
		return err
	})
	return entry, err
}

func (l faultyLog) EntryOf(ctx context.Context, key names.Key, seq uint64) (entry journal.Entry, err error) {
	err = l.operate(ctx, key, func(*simChat) error {
		if l.suffers(staleRead, l.name) { // The leader is never behind, but it may not answer.
			return errInjected
		}
		entry, err = l.inner.EntryOf(context.Background(), key, seq)
		return err
	})
	return entry, err
}

func (l faultyLog) Append(ctx context.Context, key names.Key, body journal.Body, after uint64) (seq uint64, err error) {
	err = l.operate(ctx, key, func(c *simChat) error {
		l.note(l.name, "appends a %s to %s after #%d", journal.KindOf(body), key, after)
		if receipt, ok := body.(journal.Receipt); ok && !l.expiry.IsZero() && !time.Now().Before(l.expiry) {
			c.cutShort(receipt)
		}
		err := l.write(func() (err error) {
			seq, err = l.inner.Append(context.Background(), key, body, after)
			if errors.Is(err, stream.ErrRefused) {
				l.saw("refused", journal.KindOf(body))
			}
			l.readBack(c)
			return err
		}, func() {
			_, _ = l.store.Log().Append(context.Background(), key, body, after) // It is often refused by now.
			l.readBack(c)
		})
		if err == nil {
			l.lastRead[key], l.lastWritten[key] = seq, seq
		}
		return err
	})
	return seq, err
}

func (l faultyLog) AddReply(ctx context.Context, key names.Key, id string, data []byte) error {
	return l.operate(ctx, key, func(c *simChat) error {
		var reply responder.Reply
		l.expectOK(json.Unmarshal(data, &reply))
		s := send{reply: reply.Seq, id: id, text: reply.Text, announced: l.lastWritten[key], piece: piece{"stream", 0}, result: journal.Delivered}
		err := l.write(func() error { return l.inner.AddReply(context.Background(), key, id, data) }, nil)
		if err != nil {
			s.result = journal.Unknown
		}
		c.sent(s)
		return err
	})
}

func (l faultyLog) AddFailure(ctx context.Context, key names.Key, f journal.Failure) error {
	return l.operate(ctx, key, func(c *simChat) error {
		return l.write(func() error {
			err := l.inner.AddFailure(context.Background(), key, f)
			if err == nil {
				l.list(c, f.Seq)
			}
			return err
		}, nil)
	})
}

type faultyAcks struct {
	*simWorker
	inner worker.Acknowledger
}

func (a faultyAcks) Publish(subject string, verdict []byte) error {
	if !a.arrives(subject, verdict) {
		return nil
	}
	return a.inner.Publish(subject, verdict)
}

func (a faultyAcks) Request(subject string, verdict []byte, timeout time.Duration) (*nats.Msg, error) {
	if !a.arrives(subject, verdict) {
		return nil, errInjected
	}
	return a.inner.Request(subject, verdict, timeout)
}

// arrives decides whether a verdict reaches the consumer. An acknowledgement is checked even if it is lost.
func (a faultyAcks) arrives(subject string, verdict []byte) (arrives bool) {
	a.thaw()
	meta, err := (&nats.Msg{Reply: subject, Sub: &nats.Subscription{}}).Metadata()
	a.locked(func() {
		a.expectOK(err)
		if a.dead || err != nil {
			return
		}
		if string(verdict) == "+ACK" {
			for _, c := range a.chats {
				if seq := meta.Sequence.Stream; seq > c.parked { // An alarm stands for the others, and the end shows that they were finished.
					c.acknowledged(seq)
				}
			}
		}
		arrives = !a.suffers(lostAck, a.name)
	})
	return arrives
}

type cellValue interface {
	kv.Counter | kv.Lease
}

// faultyCell is a key of a bucket. A worker holds a mutex while it writes a lease, so such a write must take
// no time, or the bubble's clock would stop. A freeze therefore fails it instead of blocking it, and the lease expires all the same.
type faultyCell[T cellValue] struct {
	*kv.Cell[T]
	worker *simWorker
	key    names.Key
}

func faultyCells[T cellValue](p *simWorker, inner func(names.Key) worker.Cell[T]) func(names.Key) worker.Cell[T] {
	return func(key names.Key) worker.Cell[T] { return faultyCell[T]{inner(key).(*kv.Cell[T]), p, key} }
}

func (c faultyCell[T]) Change(ctx context.Context, change func(T) (T, bool)) (T, error) {
	p, before := c.worker, *c.Cell
	_, isLease := any(c.Value()).(kv.Lease)
	if !isLease {
		p.pass(c.key)
		defer p.pass(c.key)
	}
	var goesOut bool
	var injected, err error
	p.locked(func() {
		next, wanted := change(c.Value())
		late := func() { p.running.Go(func() { swapOnce(before, next) }) }
		if isLease {
			late = func() { swapOnce(before, next) }
		}
		switch {
		case p.dead || isLease && time.Now().Before(p.thaws):
			injected = errInjected
		case !wanted:
			goesOut = !p.suffers(staleRead, p.name)
		default:
			injected = p.write(func() error {
				goesOut = true
				return nil
			}, late)
		}
		// A lease is written under the lock, so that it meets no conflict to wait out. The others may wait for a deleted bucket.
		if goesOut && isLease {
			_, err = c.Cell.Change(ctx, change)
		}
	})
	if goesOut && !isLease {
		_, err = c.Cell.Change(ctx, change)
	}
	if injected != nil {
		*c.Cell = before
		return c.Value(), injected
	}
	p.locked(func() { p.note(p.name, "has %s's %T %+v: %v", c.key, c.Value(), c.Value(), err) })
	return c.Value(), err
}

// swapOnce makes one try at replacing the revision that a cell knew, as a write that was held up does.
func swapOnce[T cellValue](cell kv.Cell[T], next T) {
	tries := 0
	_, _ = cell.Change(context.Background(), func(T) (T, bool) {
		tries++
		return next, tries == 1
	})
}

func (l faultyLog) AddAlarm(ctx context.Context, key names.Key, due time.Time) error {
	return l.operate(ctx, key, func(*simChat) error {
		return l.write(func() error { return l.inner.AddAlarm(context.Background(), key, due) }, nil)
	})
}

func (l faultyLog) AddRetrying(ctx context.Context, key names.Key, reply uint64) error {
	return l.index(ctx, key, func(ctx context.Context) error { return l.inner.AddRetrying(ctx, key, reply) })
}

func (l faultyLog) IndexWait(ctx context.Context, key names.Key, wait journal.Wait, asOf uint64) error {
	return l.index(ctx, key, func(ctx context.Context) error { return l.inner.IndexWait(ctx, key, wait, asOf) })
}

func (l faultyLog) RemoveRetrying(ctx context.Context, key names.Key) error {
	return l.index(ctx, key, func(ctx context.Context) error { return l.inner.RemoveRetrying(ctx, key) })
}

func (l faultyLog) Park(ctx context.Context, key names.Key, r journal.Parked, due time.Time) error {
	return l.operate(ctx, key, func(c *simChat) error {
		add := func() error {
			l.note(l.name, "sets an alarm for #%d of %s", r.Reply, key)
			l.saw("delivery", "parked")
			c.parked = max(c.parked, l.lastRead[key])
			return l.store.Log().Park(context.Background(), key, r, due)
		}
		return l.write(add, func() { l.expectOK(add()) })
	})
}

func (l faultyLog) Unpark(ctx context.Context, key names.Key) error {
	return l.index(ctx, key, func(ctx context.Context) error { return l.inner.Unpark(ctx, key) })
}

func (l faultyLog) SetModelStatus(ctx context.Context, status journal.ModelStatus) error {
	return l.index(ctx, simConversations[0], func(ctx context.Context) error { return l.inner.SetModelStatus(ctx, status) })
}

func (l faultyLog) SetLearned(ctx context.Context, learner window.Learner) error {
	return l.index(ctx, simConversations[0], func(ctx context.Context) error { return l.inner.SetLearned(ctx, learner) })
}

func (l faultyLog) Learned(ctx context.Context) (learner window.Learner, err error) {
	err = l.index(ctx, simConversations[0], func(ctx context.Context) error {
		learner, err = l.inner.Learned(ctx)
		return err
	})
	return learner, err
}

// index does an operation that the checker need not hear of, and that may fail or seem to. It runs
// outside the lock, since it may wait for a bucket that has been deleted.
func (l faultyLog) index(ctx context.Context, key names.Key, operation func(context.Context) error) error {
	goesOut := false
	injected := l.operate(ctx, key, func(*simChat) error {
		return l.write(func() error {
			goesOut = true
			return nil
		}, nil)
	})
	if !goesOut {
		return injected
	}
	return cmp.Or(operation(ctx), injected)
}
