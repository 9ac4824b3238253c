// Package wake starts the turns that agents have asked for at a later time, and brings parked replies back for another attempt.
//
// One worker at a time keeps the alarms in memory, at a few dozen bytes each. An alarm only says
// when to look. The wake-up is then appended on condition that the conversation still waits for
// it, so it comes once however many workers look, and never after it has been called off.
package wake

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/names"
)

const (
	parallel = 16
	// mostAtOnce keeps a round short, so that spent alarms are removed as it goes.
	mostAtOnce = 500
)

// Clock is one worker's knowledge of the alarms. It starts with none, and is not safe for concurrent use.
type Clock struct {
	Log journal.Log

	through uint64
	alarms  map[names.Key]kept
	first   time.Time // no alarm is due before it
	lot     lot
	spent   []uint64
}

// kept is the earliest of a conversation's alarms.
type kept struct {
	journal.Alarm
	// newest is the sequence of the last alarm, if that is another one. It stays stored for the
	// next clock, because an erase may have removed the earliest.
	newest uint64
}

// Ring reads the alarms that are new, and wakes the conversations that are due. It reports whether more are due already.
func (c *Clock) Ring(ctx context.Context, now time.Time) (more bool, err error) {
	if err := c.read(ctx, now); err != nil {
		return false, err
	}
	due := c.due(now)
	errs := inParallel(len(due), func(i int) error { return c.wake(ctx, due[i].Key, now) })
	for i, alarm := range due {
		if errs[i] == nil {
			delete(c.alarms, alarm.Key)
			c.spend(alarm.Seq, alarm.newest)
		}
	}
	err = cmp.Or(cmp.Or(errs...), c.seeToParked(ctx, now))
	spent := c.spent[:min(len(c.spent), mostAtOnce)]
	if removal := c.Log.RemoveAlarms(ctx, spent); removal != nil {
		return false, errors.Join(err, removal)
	}
	c.spent = slices.Delete(c.spent, 0, len(spent))
	return len(due) == mostAtOnce && len(spent) > 0 || len(c.spent) > 0 || len(c.lot.doubtful) > 0, err
}

// Draining reports whether a receiver is taking parked replies as fast as they are recalled, so that the next ring should come soon.
func (c *Clock) Draining(now time.Time) bool { return c.lot.draining(now) }

// read takes in the alarms that are new. If the stream has gone back, the sequences that it knows may be other entries' now.
func (c *Clock) read(ctx context.Context, now time.Time) error {
	through, err := c.Log.Alarms(ctx, c.through, func(alarm journal.Alarm) {
		if alarm.ForReply {
			c.spend(c.lot.add(alarm, now))
		} else {
			c.add(alarm)
		}
	})
	if through < c.through {
		*c = Clock{Log: c.Log}
		return c.read(ctx, now)
	}
	c.through = through
	return err
}

// inParallel calls do with each index below n, and returns their errors.
func inParallel(n int, do func(i int) error) []error {
	errs := make([]error, n)
	var group errgroup.Group
	group.SetLimit(parallel)
	for i := range n {
		group.Go(func() error {
			errs[i] = do(i)
			return nil
		})
	}
	_ = group.Wait() // The errors are kept apart.
	return errs
}

// Next is a time before which no alarm that the last ring knew of is due.
func (c *Clock) Next() time.Time {
	if c.lot.next.Before(c.first) {
		return c.lot.next
	}
	return c.first
}

// add keeps the earliest of a conversation's alarms. That is safe whichever is current, since one that rings early is set again.
func (c *Clock) add(alarm journal.Alarm) {
	if c.alarms == nil {
		c.alarms = map[names.Key]kept{}
	}
	held, had := c.alarms[alarm.Key]
	switch {
	case alarm.Seq == held.Seq, alarm.Seq == held.newest:
	case had && held.Due.Before(alarm.Due):
		c.spend(held.newest)
		held.newest = alarm.Seq
	default:
		c.spend(held.Seq, held.newest)
		held = kept{Alarm: alarm}
	}
	c.alarms[alarm.Key] = held
	if held.Due.Before(c.first) {
		c.first = held.Due
	}
}

// spend marks alarms for removal. It passes over a sequence of 0.
func (c *Clock) spend(seqs ...uint64) {
	for _, seq := range seqs {
		if seq > 0 {
			c.spent = append(c.spent, seq)
		}
	}
}

// due goes through the alarms only if one may be due.
func (c *Clock) due(now time.Time) (due []kept) {
	if now.Before(c.first) {
		return nil
	}
	c.first = now.Add(time.Hour)
	for _, alarm := range c.alarms {
		if alarm.Due.Before(c.first) {
			c.first = alarm.Due
		}
		if !now.Before(alarm.Due) {
			due = append(due, alarm)
		}
		if len(due) == mostAtOnce {
			break
		}
	}
	return due
}

// wake returns nil once the alarm has no more use.
func (c *Clock) wake(ctx context.Context, key names.Key, now time.Time) error {
	var log ledger.Ledger
	if err := c.Log.WalkTurn(ctx, key, 0, log.Apply); err != nil || log.Wake == nil {
		return err
	}
	if now.Before(log.Wake.At) {
		return c.Log.AddAlarm(ctx, key, log.Wake.At)
	}
	_, err := c.Log.Append(ctx, key, *log.Wake, log.Tail)
	return err
}
