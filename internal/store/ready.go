package store

import (
	"fmt"
	"log/slog"
	"sync"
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

// pulls remembers the latest pull that the consumer refused.
type pulls struct {
	mu      sync.Mutex
	refusal error
	at      time.Time
}

// PullRefused records that the consumer refused a pull, which no survey can see.
func (s *Store) PullRefused(refusal error) {
	s.pulls.mu.Lock()
	defer s.pulls.mu.Unlock()
	s.pulls.refusal = fmt.Errorf("the consumer refuses this worker's pulls (%w); lift that limit with `nats consumer edit`", refusal)
	s.pulls.at = time.Now()
}

func (p *pulls) recentRefusal() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.at) > refusalLasts {
		return nil
	}
	return p.refusal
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
