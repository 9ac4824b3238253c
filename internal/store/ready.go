package store

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"
)

const (
	// refusalLasts is how long a refused pull counts. A worker tries again well within that, so a refusal that lasts is renewed.
	refusalLasts = 2 * time.Second
	// remindEvery is how often a worker says again that it is not ready.
	remindEvery = 30 * time.Second
)

// obstacle is an error that keeps messages from being answered, though NATS answers. It does not
// hold start-up back, because an operator may need the worker's API to mend it.
type obstacle string

func (o obstacle) Error() string { return string(o) }

// Ready returns why a message could not be stored and answered now, or nil.
func (s *Store) Ready() error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if !s.js.Conn().IsConnected() {
		return errAway
	}
	return cmp.Or(s.full(), s.trouble, s.unsound(), s.latest.obstacle, s.recentRefusal())
}

// unsound returns why nothing new may be stored until the server has restarted, or its streams are checked. It needs the lock.
func (s *Store) unsound() error {
	switch trouble := s.config.Embedded.Trouble(); {
	case trouble != nil:
		return trouble
	case !s.js.Conn().IsConnected():
		// What is let in now could be sent just after the reconnect, before the streams are checked.
		return errAway
	case s.checked.Load() == s.connections():
		return nil
	}
	if hopeless, ok := errors.AsType[mistake](s.trouble); ok {
		return hopeless
	}
	return errUnchecked
}

// PullRefused records that the consumer refused a pull, which no survey can see.
func (s *Store) PullRefused(refusal error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusal = fmt.Errorf("the consumer refuses this worker's pulls (%w); lift that limit with `nats consumer edit`", refusal)
	s.refused = time.Now()
}

// recentRefusal needs the lock.
func (s *Store) recentRefusal() error {
	if time.Since(s.refused) > refusalLasts {
		return nil
	}
	return s.refusal
}

// readinessLog says when a worker stops being ready and why, and when it is ready again.
type readinessLog struct {
	logger *slog.Logger
	cause  string // empty while the worker is ready
	warned time.Time
}

func (l *readinessLog) note(notReady error) {
	if notReady == nil {
		if l.cause != "" {
			l.logger.Info("turngate is ready again")
		}
		l.cause = ""
		return
	}
	// Surveys that fail follow each other quickly, and each may fail in another place.
	since := time.Since(l.warned)
	if l.cause == "" || since > remindEvery || since > surveyEvery && notReady.Error() != l.cause {
		l.logger.Warn("turngate is not ready", "error", notReady)
		l.cause, l.warned = notReady.Error(), time.Now()
	}
}
