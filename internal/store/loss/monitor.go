package loss

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// remindEvery is how often the log repeats a loss.
const remindEvery = time.Hour

// Server is an embedded server. Package embedded describes its methods, and is not imported so that admin links no server.
type Server interface {
	Unsynced() bool
	TakeDamage(stream string) (reached uint64, unreadable bool)
}

// Config is what a monitor needs of its worker.
type Config struct {
	Logger *slog.Logger
	// Halt stops the worker's input and turns before a repair. They remember
	// sequences, and would acknowledge messages that were never answered.
	Halt func()
	// Embedded tells what only a server in this process can know.
	Embedded Server
	// Observed says that this worker has an observer.
	Observed bool
}

// Monitor checks one namespace for one worker. Only one check may run at a time.
type Monitor struct {
	journal.Log
	Config
	// Fence has seen every write of this worker's turns to the counters.
	Fence Fence

	wiped    chan struct{} // has a signal while the pauses are still to be listed
	started  bool          // its first check has read the report
	finished bool          // its first check has ended
	skipped  bool          // it has passed the versions that an unsynced server may have lost without a trace
	seen     marks
	observed *mark // how far the observer has got, or nil if there is none
	audit    audit
	repaired time.Time // the last loss after which this worker has repaired, or has no need to
	reminded time.Time
}

// NewMonitor returns a monitor that has seen nothing yet.
func NewMonitor(log journal.Log, config Config) *Monitor {
	m := &Monitor{Log: log, Config: config, wiped: make(chan struct{}, 1), seen: marks{}}
	m.Fence.breached = make(chan struct{}, 1)
	m.audit.floor.Seq = math.MaxUint64 // It has no floor of its own, so the stored one holds.
	return m
}

// shared is what the workers store, with the revisions.
type shared struct {
	report                        report
	marks                         marks
	reportRevision, marksRevision uint64
}

// Check compares the streams with what is known of them, reports what they have lost, and repairs.
// It returns true if the consumer or the counters have been replaced. It must be thorough at the
// start and after any break in contact, since the server may then be one that has crashed.
func (m *Monitor) Check(ctx context.Context, consumer *jetstream.ConsumerInfo, thorough bool) (replaced bool, err error) {
	replaced, err = m.check(ctx, consumer, thorough)
	if errors.Is(err, stream.ErrRefused) {
		err = errors.New("storage has lost entries, and another worker is reporting that")
	}
	return replaced, err
}

// Floor returns how far the counters covered the log at the last check.
func (m *Monitor) Floor() Floor { return m.audit.floor }

func (m *Monitor) check(ctx context.Context, consumer *jetstream.ConsumerInfo, thorough bool) (replaced bool, err error) {
	checking, cancel := context.WithTimeout(ctx, 5*limits.NATSTimeout)
	defer cancel()
	// What is expected is read before the streams, so that one which only grows can never seem behind.
	known, err := m.loadShared(checking)
	if err != nil {
		return false, err
	}
	sightings, err := m.lookAtAll(checking, known.marks, consumer, thorough)
	if err != nil {
		return false, err
	}
	if thorough {
		if err := m.compareStreams(ctx, sightings, known.marks, consumer.AckFloor.Stream); err != nil {
			return false, fmt.Errorf("compare the streams: %w", err)
		}
	}
	// The comparison has time of its own.
	checking, cancel = context.WithTimeout(ctx, 5*limits.NATSTimeout)
	defer cancel()
	next, owed := decide(m.Namespace, known.report, m.repaired, sightings, time.Now().UTC())
	seen := marksOf(sightings)
	if !owed.counters {
		if owed.counters, err = m.checkCounters(checking, known, sightings, consumer.AckFloor.Stream, thorough); err != nil {
			return false, fmt.Errorf("check the counters: %w", err)
		}
	}
	versions := seen[m.Namespace.DocumentStream()].Seq
	if m.Embedded.Unsynced() && !m.skipped {
		next.Versions = max(next.Versions, versions+unseenVersions)
	}
	if err := m.publish(checking, &known, next); err != nil {
		return false, fmt.Errorf("store the report of losses: %w", err)
	}
	m.skipped = true
	if owed != (repairs{}) || versions < next.Versions {
		if err := m.repair(ctx, owed, next.Versions, consumer.AckFloor.Stream); err != nil {
			return false, fmt.Errorf("repair after a loss: %w", err)
		}
	}
	m.seen = seen
	m.Fence.raise(seen[m.Namespace.BucketStream("counters")].Seq)
	// Only the start waits for the observer's consumer, so that the first message has its event. No turn does.
	if err := m.keepObserver(ctx, known.marks, seen[m.Namespace.ChatStream()].Seq); err != nil && m.Observed && !m.finished {
		return false, err
	}
	if err := m.conclude(ctx, known); err != nil {
		return false, err
	}
	m.finished = true
	// This comes last, because a write to the chat stream could hide that it ends too early.
	for _, name := range []names.Key{names.Losses, names.Learned} {
		_ = m.MoveNote(ctx, name) // The note can be read meanwhile, and the next check tries again.
	}
	return owed != repairs{}, nil
}

func (m *Monitor) loadShared(ctx context.Context) (known shared, err error) {
	if known.report, known.reportRevision, err = loadReport(ctx, m.Log); err != nil {
		return known, err
	}
	if !m.started {
		m.started = true
		m.repaired = known.report.Repaired
	}
	known.marks, known.marksRevision, err = stream.LoadJSON[marks](ctx, m.JetStream, m.Namespace.BucketStream("counters"), m.Namespace.BucketKey("counters", marksKey))
	return known, err
}

func (m *Monitor) lookAtAll(ctx context.Context, stored marks, consumer *jetstream.ConsumerInfo, thorough bool) (sightings []sighting, err error) {
	ns := m.Namespace
	taken := marks{ns.ChatStream(): {Seq: max(consumer.Delivered.Stream, consumer.AckFloor.Stream)}}
	for _, name := range []string{ns.ChatStream(), ns.DocumentStream(), ns.ReplyStream(), ns.FailureStream(), ns.BucketStream("counters")} {
		reached, unreadable := m.Embedded.TakeDamage(name)
		m.seen[name] = furthest(m.seen[name], mark{Seq: reached}) // It is told only once, and this check may fail.
		s, err := m.look(ctx, name, furthest(m.seen[name], stored[name], taken[name]), thorough)
		s.unreadable = unreadable
		if err == nil && thorough && name == ns.ChatStream() {
			s.outcomesGone, err = m.countLostOutcomes(ctx, s.last.Seq, consumer.AckFloor.Stream)
		}
		if err != nil {
			return nil, fmt.Errorf("stream %s: %w", name, err)
		}
		sightings = append(sightings, s)
	}
	return sightings, nil
}

func marksOf(sightings []sighting) marks {
	seen := marks{}
	for _, s := range sightings {
		seen[s.stream] = s.last
	}
	return seen
}

// publish logs the report and stores it, if it has changed. Otherwise it logs it now and again.
func (m *Monitor) publish(ctx context.Context, known *shared, next report) (err error) {
	if next.latest().After(m.repaired) || time.Since(m.reminded) > remindEvery {
		m.reminded = time.Now()
		for _, l := range next.after(time.Now().Add(-reportedFor)) {
			m.Logger.Error("stored data has been lost", "what", l.String(), "noticed", l.Noticed, "advice", Advice)
		}
	}
	if !next.latest().Equal(known.report.latest()) || next.Versions != known.report.Versions || next.CountersCut != known.report.CountersCut {
		known.report = next
		known.reportRevision, err = next.save(ctx, m.Log, known.reportRevision)
	}
	return err
}

// conclude shares the marks, and after a loss spares workers that start later from repairing again. The
// conditions keep marks from before a loss from replacing those of a worker that has since repaired it.
func (m *Monitor) conclude(ctx context.Context, known shared) (err error) {
	seen := maps.Clone(m.seen)
	// The counters are left out, or storing the marks would move them.
	maps.DeleteFunc(seen, func(name string, last mark) bool {
		return last.Seq == 0 || name == m.Namespace.BucketStream("counters")
	})
	if len(seen) > 0 {
		seen[floorMark] = mark{Seq: m.audit.floor.Seq}
	}
	if m.observed != nil {
		seen[observerMark] = *m.observed
	}
	var revision uint64
	if !maps.EqualFunc(seen, known.marks, func(a, b mark) bool { return a.Seq == b.Seq }) {
		revision, err = stream.SwapJSON(ctx, m.JetStream, m.Namespace.BucketKey("counters", marksKey), seen, known.marksRevision)
	}
	m.audit.marksRevision = max(known.marksRevision, revision)
	latest := known.report.latest()
	if !latest.After(m.repaired) {
		return nil // If the marks were refused, another worker was first, or the next check tries again.
	}
	if err == nil && known.report.Repaired.Before(latest) {
		known.report.Repaired = latest
		_, err = known.report.save(ctx, m.Log, known.reportRevision)
	}
	if err == nil {
		m.repaired = latest
	}
	return err
}
