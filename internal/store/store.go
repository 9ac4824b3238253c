// Package store sees to it that a namespace's streams, buckets and consumer
// exist, and keeps an eye on them: whether they answer, how full they are, how
// far the consumer has got, and what time it is there.
//
// After a break in contact it takes no input until package loss has checked the streams.
// The stores of one process share a [Watch]. One that has no work rests, and checks the streams before it takes any.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/store/embedded"
	"github.com/turngate/turngate/internal/store/loss"
	"github.com/turngate/turngate/internal/stream"
)

const surveyEvery = 2 * time.Second

var (
	errAway      = errors.New("NATS is not connected")
	errUnchecked = errors.New("NATS has reconnected or lost entries, and its streams are being checked; try again")
)

// Config says what to create.
type Config struct {
	Namespace    names.Namespace
	Replicas     int
	DedupeWindow time.Duration
	AckWait      time.Duration
	StaffPause   time.Duration
	// MaxBytes is a limit on storage that NATS does not tell its clients, or 0.
	MaxBytes int64
	// HistoryBytes is how much history an outcome may hold.
	HistoryBytes int
	// AgentOnNATS says that a turn also needs the subject of an agent.
	AgentOnNATS bool
	// Observed says that the observer needs its consumer.
	Observed bool
	// Embedded is the server, or nil for an outside one.
	Embedded *embedded.Server
	// Batcher is that of the embedded server, or nil.
	Batcher *stream.Batcher
	// Requester is that of the connection, or nil.
	Requester *stream.Requester
	// Watch is shared with the other stores of the process, or nil if there are none.
	Watch *Watch
}

// Store is safe for concurrent use.
type Store struct {
	js     *stream.Grouped
	config Config
	logger *slog.Logger
	losses *loss.Monitor
	shift  shift
	watch  *Watch
	// upgraded is [journal.Log.Upgraded]. It is fixed once the store is open.
	upgraded time.Time
	rest     rest
	// breaks is the watch's count of them when the latest survey that succeeded began.
	breaks uint64
	// checked is the number of the connection on which the streams were last checked, or 0 during a repair.
	checked atomic.Uint64

	connection connection

	mu      sync.RWMutex
	latest  findings
	floor   Floor
	charged int64 // since the latest survey began
	trouble error // why the last survey failed
	// refusal is the latest pull that the consumer refused, and refused is when.
	refusal error
	refused time.Time
}

// Open waits until everything exists. Workers may call it together.
func Open(ctx context.Context, js jetstream.JetStream, config Config, logger *slog.Logger) (*Store, error) {
	batcher := cmp.Or(config.Batcher, &stream.Batcher{JetStream: js})
	s := &Store{js: &stream.Grouped{JetStream: js, Batcher: batcher, Requester: config.Requester}, config: config, logger: logger}
	s.rest.stirred = make(chan struct{}, 1)
	if s.watch = config.Watch; s.watch == nil {
		s.watch = NewWatch()
	}
	log := journal.Log{JetStream: js, Namespace: config.Namespace}
	s.losses = loss.NewMonitor(log, loss.Config{Logger: logger, Halt: s.halt, Embedded: config.Embedded, Observed: config.Observed})
	patience := time.Now().Add(surveyEvery)
	var err error
	for range backoff.Storage.Tries(ctx) {
		err = s.refresh(ctx, true)
		if err == nil {
			s.upgraded = s.findings().upgraded
			return s, nil
		}
		if hopeless := diagnose(js.Conn(), err); hopeless != nil {
			return nil, hopeless
		}
		if time.Now().After(patience) {
			patience = time.Now().Add(5 * surveyEvery)
			logger.Warn("waiting for NATS", "error", err)
		}
	}
	return nil, fmt.Errorf("waiting for NATS (%w): %w", err, ctx.Err())
}

// Run repeats the survey until ctx ends, which also puts back what has been
// deleted, or lost in a server's restart. It fails if the connection closes for good.
func (s *Store) Run(ctx context.Context) error {
	var listing sync.WaitGroup
	defer listing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	listing.Go(func() { s.losses.KeepPausesListed(ctx) })

	changes := s.js.Conn().StatusChanged(nats.CONNECTED, nats.CLOSED)
	defer s.js.Conn().RemoveStatusListener(changes)
	s.watch.join(s.Namespace(), s.findings().usage)
	defer s.watch.leave(s.Namespace())
	defer s.rest.end()
	ears := &ears{store: s}
	defer ears.close()
	readiness := readinessLog{logger: s.logger}
	for wait, failures := surveyEvery, 0; ctx.Err() == nil; {
		readiness.note(s.Ready())
		s.awaitSurvey(ctx, wait, changes, ears)
		if ctx.Err() != nil {
			return nil
		}
		if conn := s.js.Conn(); conn.IsClosed() {
			return errors.Join(errors.New("the connection to NATS has closed"), conn.LastError())
		}
		ears.listen()
		if s.refresh(ctx, false) == nil {
			wait, failures = surveyEvery, 0
		} else {
			failures++
			wait = backoff.Storage.Delay(failures)
		}
	}
	return nil
}

func (s *Store) refresh(ctx context.Context, starting bool) error {
	s.mu.RLock()
	previous, measured := s.latest, s.charged
	s.mu.RUnlock()
	connection, breaks, began := s.connections(), s.watch.breaks.Load(), s.watch.beginReading()
	s.rest.forgetUse()
	found, err := s.checkedSurvey(ctx, previous, starting)
	if err == nil {
		defer s.Connected() // So that it notices a new connection now, and not at the next turn.
	}
	if err == nil && found.busy {
		_ = s.js.Conn().Publish(s.busySubject(), nil) // A store that misses it finds the work at its turn to survey.
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && s.trouble == nil {
		s.watch.breaks.Add(1)
	}
	s.trouble = err
	if err == nil {
		s.latest = found
		s.charged = max(s.charged-measured, 0)
		s.floor = Floor{counted: s.losses.Floor(), connection: connection}
		s.breaks = breaks
		s.watch.record(s.Namespace(), began, found.disk, s.usage())
		s.checked.Store(connection)
		s.rest.end()
		s.shift.resume()
	}
	return err
}

// checkedSurvey returns only findings that no loss has put out of date.
func (s *Store) checkedSurvey(ctx context.Context, previous findings, starting bool) (findings, error) {
	// A server that cannot write must not be asked to create anything.
	if err := s.config.Embedded.Trouble(); err != nil {
		return findings{}, err
	}
	// A server behind a leaf node or in a cluster may restart while the connection stays, so any failure counts as a break.
	thorough := s.trouble != nil || s.checked.Load() != s.connections() || s.Resting() != nil && s.breaks != s.watch.breaks.Load()
	found, err := s.survey(ctx, previous, starting)
	if err != nil || found.obstacle != nil && !thorough {
		return found, err
	}
	if replaced, err := s.losses.Check(ctx, found.consumer.CachedInfo(), thorough); err != nil || !replaced {
		return found, err
	}
	return s.survey(ctx, previous, starting)
}

// connections is how often the client has connected, which numbers the current connection.
func (s *Store) connections() uint64 { return s.js.Conn().Stats().Reconnects + 1 }

// halt stops input and turns until the next survey succeeds.
func (s *Store) halt() {
	s.checked.Store(0)
	s.rest.end() // A turn may be waiting for that.
	s.shift.suspend()
}

func (s *Store) findings() findings {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.latest
}

// Charge counts bytes that are about to be stored against what is free, or says why it cannot.
// The next survey measures them.
func (s *Store) Charge(bytes int) error {
	awake := s.awaken()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.unsound(); err != nil {
		return err
	}
	if !awake {
		return errUnchecked
	}
	if err := s.full(); err != nil {
		return err
	}
	s.charged += int64(bytes)
	s.watch.charge(s.Namespace(), int64(bytes))
	return nil
}

// Fits asks NATS how full the storage is now, and refuses so many more bytes if they would pass the point where input is refused.
func (s *Store) Fits(ctx context.Context, bytes int) error {
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	account, err := s.js.AccountInfo(ctx)
	if err != nil {
		return err
	}
	documents, err := stream.Info(ctx, s.js, s.config.Namespace.DocumentStream())
	if err != nil {
		return err
	}
	room, shared, err := s.config.free(account, slices.Repeat([]*jetstream.StreamInfo{&documents}, streamCount)) // Only that stream's own limit matters here.
	room = min(room, s.watch.room(s.Namespace(), shared.free))
	if err == nil && room < int64(bytes) {
		err = fmt.Errorf("%w: the storage can take %d more bytes, and this needs %d; write less at once, or make room", stream.ErrNoRoom, max(room, 0), bytes)
	}
	return err
}

// Refund undoes a charge for what was not stored after all.
func (s *Store) Refund(bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	refund := min(s.charged, int64(bytes))
	s.charged -= refund
	s.watch.charge(s.Namespace(), -refund)
}

// OutcomeBytes is what is set aside for each pending message's outcome.
func (s *Store) OutcomeBytes() int { return s.config.HistoryBytes + limits.OutcomeBytes }

// Now is the time by the clock that stamps the log, so that a worker whose own
// clock is wrong still agrees on windows and leases.
func (s *Store) Now() time.Time { return time.Now().Add(s.findings().clockOffset).UTC() }

// AckFloor is a recent ack floor of the consumer: no message up to it is unfinished.
func (s *Store) AckFloor() uint64 {
	if !s.awaken() {
		return 0
	}
	return s.findings().ackFloor
}

// Consumer is the durable consumer of the chat stream.
func (s *Store) Consumer() jetstream.Consumer { return s.findings().consumer }

// Log is the conversations.
func (s *Store) Log() journal.Log {
	return journal.Log{JetStream: s.js, Namespace: s.config.Namespace, StaffPause: s.config.StaffPause, Upgraded: s.upgraded}
}

// JetStream is the connection's JetStream API.
func (s *Store) JetStream() jetstream.JetStream { return s.js }

// Namespace is the prefix of every name.
func (s *Store) Namespace() names.Namespace { return s.config.Namespace }
