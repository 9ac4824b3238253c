package channel

import (
	"context"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder"
)

// streak is a conversation's latest turns, as far as this worker saw them.
type streak struct {
	turn     string      // the last turn's id, so that its drafts count once
	started  []time.Time // within limits.SlowLoopWindow
	withBots int         // in a row
}

func (s *streak) add(turn string, onlyBots bool, now time.Time) {
	if turn != s.turn {
		if s.since(now.Add(-limits.LoopWindow)) == 0 {
			s.withBots = 0
		}
		s.turn, s.withBots = turn, s.withBots+1
		s.started = append(slices.DeleteFunc(s.started, func(at time.Time) bool { return now.Sub(at) > limits.SlowLoopWindow }), now)
	}
	if !onlyBots {
		s.withBots = 0
	}
}

func (s *streak) since(then time.Time) int {
	i, _ := slices.BinarySearchFunc(s.started, then, time.Time.Compare)
	return len(s.started) - i
}

func (s *streak) over(limit int, now time.Time) bool {
	return s.since(now.Add(-limits.LoopWindow)) > limit || len(s.started) > limits.SlowLoopFactor*limit
}

// breakLoop reports whether a turn is part of a loop between bots. A known bot gets silence, so
// people can still write. Any other loop shows only by its speed, and pauses the conversation.
func (l *Link) breakLoop(ctx context.Context, turn responder.Turn) (looping bool, err error) {
	onlyBots := !slices.ContainsFunc(turn.Pending, func(m responder.Message) bool { return !originOf(m).Bot })
	now := time.Now()
	var tooFast bool
	l.streaks.Change(turn.Conversation, now, func(s *streak) {
		s.add(turn.ID, onlyBots, now)
		if tooFast = s.over(l.policy.LoopLimit, now); tooFast {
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
	pause := journal.Control{Kind: journal.PauseControl, For: limits.LoopPause.String(), Text: "so many turns look like a loop between bots"}
	_, err = l.intake.ControlOnce(ctx, turn.Conversation, pause, turn.ID)
	return true, err
}
