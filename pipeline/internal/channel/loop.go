package channel

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/recent"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/metrics"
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
		s.turn = turn
		s.withBots++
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

// Breaker ends loops between bots. It is safe for concurrent use.
type Breaker struct {
	// Limit is how many turns a conversation gets in limits.LoopWindow. It is positive.
	Limit int
	// It guards the conversations of Links and the turns that answer a browser, and with All every other too.
	Links   Links
	All     bool
	Intake  *intake.Intake
	Metrics *metrics.Metrics
	Logger  *slog.Logger

	streaks recent.Map[streak] // by conversation
}

// noChannel labels the loops of conversations that are on no channel.
const noChannel = "none"

// Browser is the channel in the metadata of a message that came with a conversation's own token.
const Browser = "browser"

func fromBrowser(m responder.Message) bool { return originOf(m.Metadata).Channel == Browser }

// Around returns a model that is not asked for a turn which is part of a loop.
func (b *Breaker) Around(model responder.Model) responder.ModelFunc {
	b.streaks.Keep = limits.SlowLoopWindow
	return func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		channel := noChannel
		if link := b.Links.Of(turn.Conversation); link != nil {
			channel = link.Name()
		} else if slices.ContainsFunc(turn.Pending, fromBrowser) {
			channel = Browser
		} else if !b.All {
			return model.Answer(ctx, turn)
		}
		if looping, err := b.breakLoop(ctx, channel, turn); looping {
			return responder.Answer{}, err
		}
		return model.Answer(ctx, turn)
	}
}

// breakLoop reports whether a turn is part of a loop between bots. A known bot gets silence, so
// people can still write. Any other loop shows only by its speed, and pauses the conversation.
func (b *Breaker) breakLoop(ctx context.Context, channel string, turn responder.Turn) (looping bool, err error) {
	onlyBots := len(turn.Pending) > 0 && !slices.ContainsFunc(turn.Pending, func(m responder.Message) bool { return !originOf(m.Metadata).Bot })
	now := time.Now()
	var tooFast bool
	b.streaks.Change(turn.Conversation, now, func(s *streak) {
		s.add(turn.ID, onlyBots, now)
		tooFast = s.over(b.Limit, now)
		if tooFast {
			s.started = nil // So that a resume starts afresh.
		}
		looping = tooFast || s.withBots > limits.BotTurns
	})
	if !looping {
		return false, nil
	}
	b.Metrics.Loops.WithLabelValues(channel).Inc()
	b.Logger.Warn("broke what looks like a loop between bots", "channel", channel, "conversation", turn.Conversation, "paused", tooFast)
	if !tooFast {
		return true, nil
	}
	return true, b.pause(context.WithoutCancel(ctx), turn)
}

// pause also gives the conversation to any staff, since it may be a person's after all. The handover
// waits behind the turn's messages, so it is stored first, and no crash can leave a pause without it.
func (b *Breaker) pause(ctx context.Context, turn responder.Turn) error {
	if link := b.Links.Of(turn.Conversation); link != nil && link.traits.HasDesk {
		if err := b.Intake.HandOver(ctx, keyOfValid(turn.Conversation), turn.ID); err != nil {
			return err
		}
	}
	pause := journal.Control{Kind: journal.PauseControl, For: limits.LoopPause.String(), Text: "so many turns look like a loop between bots"}
	_, err := b.Intake.ControlOnce(ctx, turn.Conversation, pause, turn.ID)
	return err
}
