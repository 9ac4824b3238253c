package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/window"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// saveLearnedEvery bounds how much learning a crash can lose.
const saveLearnedEvery = 10 * time.Second

// learning is a worker's own learner. Conversations are spread evenly, so every worker
// learns much the same from its share, and it does not matter whose learner is stored last.
type learning struct {
	mu      sync.Mutex
	learner window.Learner
}

func (l *learning) choose(step turn.Choose) window.Habit {
	l.mu.Lock()
	defer l.mu.Unlock()
	habit := step.Habit
	for _, m := range step.Messages {
		habit = l.learner.Choose(habit, m)
	}
	return habit
}

// adopt takes a stored learner, unless this one has seen more.
func (l *learning) adopt(stored window.Learner) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if stored.Messages > l.learner.Messages {
		l.learner = stored
	}
}

func (l *learning) snapshot() window.Learner {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.learner
}

// startLearning loads the stored learner, and returns the job that keeps it stored until ctx ends.
func (w *worker) startLearning(ctx context.Context) (keep func()) {
	stored, loadErr := w.log.Learned(ctx)
	w.learning.adopt(stored)
	// It saves nothing before it has read what is there, which may be better, or a later release's.
	save := func(ctx context.Context) {
		if loadErr != nil && !errors.Is(loadErr, stream.ErrNewerFormat) {
			stored, loadErr = w.log.Learned(ctx)
			w.learning.adopt(stored)
		}
		if own := w.learning.snapshot(); loadErr == nil && own != stored && w.log.SetLearned(ctx, own) == nil {
			stored = own
		}
	}
	return func() {
		ticker := time.NewTicker(saveLearnedEvery)
		defer ticker.Stop()
		for ctx.Err() == nil {
			select {
			case <-ticker.C:
			case <-ctx.Done():
			}
			save(context.WithoutCancel(ctx))
		}
	}
}
