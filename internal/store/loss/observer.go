package loss

import (
	"context"
	"fmt"
)

// observerMark is where the marks have the last entry whose events have all been posted. It is no stream's name.
const observerMark = "events.floor"

// keepObserver notes how far the observer's consumer has got, and makes one that is missing go on from there.
// A worker with no observer forgets the position instead, since deleting the consumer is how events are stopped for good.
func (m *Monitor) keepObserver(ctx context.Context, stored marks, chatEnd uint64) error {
	if last, ok := stored[observerMark]; ok && m.observed == nil {
		m.observed = &last
	}
	consumer, err := m.Observer(ctx)
	switch {
	case err != nil:
		return err
	case consumer != nil:
		// A consumer that has no leader does not know its position.
		if info := consumer.CachedInfo(); info.Cluster == nil || info.Cluster.Leader != "" {
			m.observed = &mark{Seq: max(info.AckFloor.Stream+1, info.Config.OptStartSeq) - 1}
		}
		return nil
	case !m.Observed:
		if m.observed != nil {
			m.Logger.Warn("the consumer for TURNGATE_EVENTS_URL is gone, and that is not set here; dropping the events that waited")
		}
		m.observed = nil
		return nil
	}
	position := chatEnd
	if m.observed != nil {
		position = min(m.observed.Seq, chatEnd)
		m.Logger.Warn("the consumer for TURNGATE_EVENTS_URL is gone; a new one goes on from where it was, and may repeat events", "seq", position)
	}
	m.observed = &mark{Seq: position}
	if err := m.CreateObserver(ctx, position); err != nil {
		return fmt.Errorf("create the consumer for TURNGATE_EVENTS_URL: %w", err)
	}
	return nil
}
