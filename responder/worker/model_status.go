package worker

import (
	"context"
	"math"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/responder/worker/internal/pace"
)

const showPaceEvery = 250 * time.Millisecond

// showPace keeps operators told of the pace. It writes to NATS only while calls are held back, and once more afterwards.
func (w *worker) showPace(ctx context.Context) {
	ticker := time.NewTicker(showPaceEvery)
	defer ticker.Stop()
	for shown := ""; ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		current := w.queue.Status()
		w.Metrics.SetPace(current.Down || !current.PausedUntil.IsZero(), current.Rate, current.Waiting)
		status := w.modelStatus(current)
		if status.State != "" && shown == "" {
			w.Logger.Warn("holding back calls to the model", "state", status.State, "waiting", status.Waiting, "error", status.Error)
		}
		if status.State != "" || shown != "" {
			_ = w.log.SetModelStatus(ctx, status) // The next one mends a failure, and an old one expires.
		}
		shown = status.State
		if resting := w.Store.Resting(); resting != nil && shown == "" {
			select {
			case <-resting:
			case <-ctx.Done():
			}
		}
	}
}

func (w *worker) modelStatus(current pace.Status) journal.ModelStatus {
	status := journal.ModelStatus{Rate: math.Round(current.Rate*10) / 10, Waiting: current.Waiting, Error: current.LastError, Worker: w.id}
	switch {
	case !current.PausedUntil.IsZero():
		status.State, status.Until = "paused", current.PausedUntil.UTC()
	case current.Down:
		status.State = "down"
	case current.Rate > 0 && current.Waiting > 0:
		status.State = "limited"
	}
	return status
}
