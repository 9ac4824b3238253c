package worker_test

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/metrics"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/store"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/usage"
	"github.com/turngate/turngate/responder/worker"
)

// These faults strike a whole worker, or the store.
const (
	crash         fault = "crash"
	freeze        fault = "freeze"
	shutdown      fault = "shutdown"
	purgedBucket  fault = "purged bucket"
	deletedBucket fault = "deleted bucket"
	retention     fault = "retention"
	interjection  fault = "input between two operations"
)

var workerFaults = []fault{crash, freeze, shutdown, purgedBucket, deletedBucket, retention, interjection}

// simWorker is a real worker, and what faults have made of it. The world's lock guards its fields.
type simWorker struct {
	*workerWorld
	name   string
	own    *store.Store // nil until it has connected
	stop   context.CancelFunc
	drain  time.Duration
	dead   bool
	thaws  time.Time
	expiry time.Time // when its time to shut down runs out, or zero

	lastRead, lastWritten map[names.Key]uint64
}

// startWorker adds a worker. The caller holds the lock.
func (w *workerWorld) startWorker() {
	w.started++
	ctx, stop := context.WithCancel(context.Background())
	worker := &simWorker{
		workerWorld: w, name: "w" + strconv.Itoa(w.started), stop: stop, drain: pick(w.schedule, 10*time.Millisecond, 2*time.Second),
		lastRead: map[names.Key]uint64{}, lastWritten: map[names.Key]uint64{},
	}
	w.workers = append(w.workers, worker)
	w.running.Go(func() {
		err := worker.run(ctx)
		w.locked(func() {
			if !worker.dead {
				w.expectOK(err)
			}
		})
	})
}

func (p *simWorker) run(ctx context.Context) error {
	own, err := p.connect()
	if err != nil {
		return err
	}
	defer own.JetStream().Conn().Close()
	p.locked(func() { p.own = own })
	var surveys sync.WaitGroup
	defer surveys.Wait()
	surveys.Go(func() { _ = own.Run(ctx) }) // It fails only when a crash closes the connection.

	documents, err := gate.New(own.JetStream(), gate.Config{})
	if err != nil {
		return err
	}
	return worker.RunWrapped(ctx, worker.Options{
		Store: own, Gate: documents, Metrics: metrics.New(), Logger: slog.New(slog.DiscardHandler), Model: p, Receivers: p.wholeReceivers(), Chats: p.chatServices(),
		Meter:  usage.NewMeter(usage.Config{Now: own.Now}),
		Policy: p.policy, LeaseTTL: simLeaseTTL, DrainTimeout: p.drain, Concurrency: p.concurrency(), ModelTimeout: time.Hour, DeliveryTimeout: time.Hour,
	}, p.wrap)
}

// concurrency makes turns queue for the model, except where Bounded is checked, which assumes that they do not.
func (w *workerWorld) concurrency() int {
	if w.nonStop {
		return len(w.chats)
	}
	return 2
}

// planFaults turns some of the faults on until the healthy phase, and plans a few at random times.
func (w *workerWorld) planFaults(healthyFrom time.Duration) {
	for _, f := range workerFaults {
		w.odds[f] = pick(w.schedule, 0, 1.0)
	}
	w.odds[lostAlarms] = pick(w.schedule, 0, 0.2)
	for range 6 {
		w.after(w.upTo(healthyFrom), func() { w.strike(pick(w.schedule, w.workers...), pick(w.schedule, w.chats...)) })
	}
	w.after(healthyFrom, func() {
		w.odds = nil
		w.note("setup", "no faults from here on")
	})
}

// strike picks a fault, and puts it in if the schedule has it turned on. The caller holds the lock.
func (w *workerWorld) strike(victim *simWorker, c *simChat) {
	f := pick(w.schedule, workerFaults...)
	if victim.dead || victim.own == nil || !w.suffers(f, victim.name) {
		return
	}
	switch f {
	case crash:
		victim.dead = true
		victim.own.JetStream().Conn().Close()
		w.replace(victim)
	case shutdown:
		w.replace(victim)
	case freeze:
		length := w.upTo(pick(w.schedule, time.Second, 3*simLeaseTTL))
		victim.thaws = time.Now().Add(length)
		// What it was about to write does most harm if more has just gone wrong.
		w.after(length-time.Millisecond, func() { w.strike(victim, c) })
	case purgedBucket, deletedBucket:
		w.wipe(f, pick(w.schedule, "counters", "counters", "timers", "leases"))
	case retention:
		cutoff := time.Now().Add(-w.upTo(simLeaseTTL))
		w.note("store", "pruned up to %s: %v", cutoff.Format("04:05.0000"), w.store.Log().Prune(context.Background(), cutoff, victim.own.AckFloor()))
		w.expectOK(w.documents.Prune(context.Background(), cutoff))
	case interjection:
		w.publish(c, w.anyInput(&c.said))
	}
}

// replace stops a worker and starts another, unless that has been done.
func (w *workerWorld) replace(victim *simWorker) {
	if i := slices.Index(w.workers, victim); i >= 0 {
		victim.shutDown()
		w.workers = slices.Delete(w.workers, i, i+1)
		w.startWorker()
	}
}

func (p *simWorker) shutDown() {
	p.expiry = time.Now().Add(p.drain)
	p.stop()
}

// wipe purges or deletes a bucket. A deleted one stays away until a worker's survey puts it back, except
// for the leases: a write to a missing bucket waits and tries again, which a write to a lease must not (see faultyCell).
func (w *workerWorld) wipe(f fault, bucket string) {
	ctx, js := context.Background(), w.store.JetStream()
	handle, err := js.Stream(ctx, simNamespace.BucketStream(bucket))
	switch {
	case err != nil: // It has been deleted already.
	case f == purgedBucket:
		err = handle.Purge(ctx)
	default:
		err = js.DeleteStream(ctx, simNamespace.BucketStream(bucket))
	}
	w.note("store", "wiped the %s: %v", bucket, err)
	if bucket == "leases" && f != purgedBucket {
		_, err := js.CreateOrUpdateStream(ctx, stream.Bucket(simNamespace, bucket, 1))
		w.expectOK(err)
	}
}

// pass is the way to and from each of a worker's operations. It takes a little time, and all of a freeze.
// It also aims faults at the gaps between operations, which a random time would seldom hit.
func (p *simWorker) pass(key names.Key) {
	var wait time.Duration
	p.locked(func() {
		wait = p.upTo(2 * time.Millisecond)
		if !p.healthy() && p.chance(0.02) {
			p.after(p.upTo(wait), func() { p.strike(p, p.chat(key)) })
		}
	})
	time.Sleep(wait)
	p.thaw()
}

// thaw waits while the worker is frozen.
func (p *simWorker) thaw() {
	for {
		var left time.Duration
		p.locked(func() { left = time.Until(p.thaws) })
		if left <= 0 {
			return
		}
		time.Sleep(left)
	}
}
