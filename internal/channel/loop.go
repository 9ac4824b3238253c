package channel

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/responder"
)

// streak is a conversation's latest turns, as far as this worker saw them.
type streak struct {
	turn     string      // the last one, which each of its drafts would count again
	started  []time.Time // within limits.LoopWindow
	withBots int         // in a row
}

func (s *streak) add(turn string, onlyBots bool, now time.Time) {
	if turn != s.turn {
		s.turn, s.withBots = turn, s.withBots+1
		s.started = append(slices.DeleteFunc(s.started, func(at time.Time) bool { return now.Sub(at) > limits.LoopWindow }), now)
	}
	if !onlyBots {
		s.withBots = 0
	}
}

// breakLoop answers a known bot with silence, which ends its loop and leaves
// people free to write. Any other loop can only be told by its speed, and gets a pause.
func (l *Link) breakLoop(ctx context.Context, turn responder.Turn) (looping bool, err error) {
	onlyBots := !slices.ContainsFunc(turn.Pending, func(m responder.Message) bool { return !originOf(m).Bot })
	now := time.Now()
	var tooFast bool
	l.streaks.change(turn.Conversation, now, func(s *streak) {
		s.add(turn.ID, onlyBots, now)
		if tooFast = len(s.started) > l.policy.LoopLimit; tooFast {
			s.started = nil // So that a resume starts afresh.
		}
		looping = l.policy.LoopLimit >= 0 && (tooFast || s.withBots > limits.BotTurns)
	})
	if !looping {
		return false, nil
	}
	l.metrics.Loops.WithLabelValues(l.traits.Name).Inc()
	l.logger.Warn("broke what looks like a loop between bots", "conversation", turn.Conversation, "paused", tooFast)
	if !tooFast {
		return true, nil
	}
	key, err := names.KeyOf(turn.Conversation)
	if err == nil {
		why := fmt.Sprintf("over %d turns in %v look like a loop between bots", l.policy.LoopLimit, limits.LoopWindow)
		_, err = l.log.AddControlOnce(ctx, key, journal.Control{Kind: journal.PauseControl, For: limits.LoopPause.String(), Text: why}, turn.ID)
	}
	return true, err
}
