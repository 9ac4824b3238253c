package channel

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// Custody is what an event shows of who has its conversation, on a service where staff and the bot take turns.
// The log follows it with pauses and resumes. Each has the service's time, so that an event which comes late or twice changes nothing.
type Custody struct {
	Holder Holder
	// At is when that was so, by the service's clock.
	At time.Time
	// Changed says that the event reports a change of the holder, and does not only mention who that is.
	Changed bool
	// Closed says that staff are done with the conversation, so that nobody waits in it.
	Closed bool
	// Why is the reason for the pause.
	Why string
}

// Holder is who has a conversation. The zero value says nothing.
type Holder int

// The holders.
const (
	WithBot Holder = iota + 1
	WithStaff
	// Claimed says that staff have stepped in, and the service still has the conversation as the bot's.
	// The bot is paused as after any staff reply, and hands over.
	Claimed
)

// mark is a pause or a resume that follows a [Custody], and its place in the log.
type mark struct {
	seq uint64
	journal.Control
}

// standing is what the end of a log says of custody.
type standing struct {
	// last is the latest mark in the log, and newest the latest by the service's clock. Both are zero if there is none.
	last, newest mark
	// withStaff says that the last mark pauses until a resume, and that none has followed. If retention has removed the mark, the last outcome tells.
	withStaff bool
	// handedOver is when the service took the handover of a paused conversation, by the log's clock. It is zero if a mark or a resume has followed.
	handedOver time.Time
}

func markOf(entry journal.Entry) (mark, bool) {
	c, _ := entry.Body.(journal.Control)
	return mark{entry.Seq, c}, (c.Kind == journal.PauseControl || c.Kind == journal.Resume) && !c.Edited.IsZero()
}

func standingOf(entries []journal.Entry, service string) (s standing) {
	var handover uint64 // the outcome whose handover has yet to be taken
	for _, entry := range entries {
		switch body := entry.Body.(type) {
		case journal.Outcome:
			if s.last.Edited.IsZero() {
				s.withStaff = body.Pause != nil && body.Pause.WithStaff
			}
			if body.Pause != nil && body.Handover {
				handover = entry.Seq
			}
		case journal.Receipt:
			if body.Reply == handover && hasHandover(body, service) {
				s.handedOver, handover = entry.At, 0
			}
		case journal.Control:
			m, isMark := markOf(entry)
			if isMark {
				s.last = m
			}
			if isMark && !m.Edited.Before(s.newest.Edited) {
				s.newest = m
			}
			if isMark || body.Kind == journal.Resume {
				s.withStaff = body.IsWithStaff()
				s.handedOver, handover = time.Time{}, 0
			}
		}
	}
	return s
}

// wasHandedOverBefore reports whether a time of the service's is surely after the handover, though the two clocks may differ.
func (s standing) wasHandedOverBefore(at time.Time) bool {
	return !s.handedOver.IsZero() && at.After(s.handedOver.Add(limits.ClockSkew))
}

// controlFor returns the control that brings a log in line with a custody, if one is needed. The mere mention that
// the bot has the conversation ends only the pause for staff, and so not that of an operator, or of a handover on its way.
func (s standing) controlFor(c Custody, staffPause time.Duration) (control journal.Control, needed bool) {
	control = journal.Control{Kind: journal.PauseControl, Text: c.Why, Edited: c.At}
	switch c.Holder {
	case WithBot:
		control = journal.Control{Kind: journal.Resume, Edited: c.At}
		needed = c.Changed || s.withStaff || s.wasHandedOverBefore(c.At)
	case WithStaff:
		control.Closes = c.Closed
		needed = c.Changed || !s.withStaff || s.last.Edited.IsZero() || c.Closed != s.last.Closes
	case Claimed:
		control.For = staffPause.String()
		needed = true
	}
	return control, needed && !c.At.Before(s.last.Edited)
}

// followCustody pauses or resumes the bot as an event asks, and returns the event's label for the metrics.
func (l *Link) followCustody(ctx context.Context, key names.Key, e Event) (result string, err error) {
	before, err := l.readStanding(ctx, key, e.Custody)
	if err != nil {
		return "", err
	}
	control, needed := before.controlFor(e.Custody, l.log.StaffPause)
	if !needed {
		return string(Ignored), nil
	}
	once := fmt.Sprint("custody.", e.Custody.Holder, ".", control.Edited.UnixMicro())
	if result, err = l.write(ctx, key, []write{{control: control, once: once}}); err != nil {
		return "", err
	}
	if e.Custody.Holder == Claimed {
		if err := l.intake.HandOver(ctx, key, once); err != nil {
			return "", err
		}
	}
	return result, l.putNewestLast(ctx, key, before.last.seq)
}

// readStanding reads back to the last mark. For a plain message to the bot it stops at an outcome that has no pause to end.
func (l *Link) readStanding(ctx context.Context, key names.Key, c Custody) (standing, error) {
	var unpaused uint64
	entries, err := l.log.Since(ctx, key, limits.EntriesSearched, func(entry journal.Entry) bool {
		if o, isOutcome := entry.Body.(journal.Outcome); isOutcome && o.Pause == nil && c.Holder == WithBot && !c.Changed {
			unpaused = max(unpaused, o.Through)
		}
		_, isMark := markOf(entry)
		return isMark || entry.Seq <= unpaused
	})
	return standingOf(entries, l.Name()), err
}

// putNewestLast mends what two events can do that are stored at once, given the last mark before them:
//
//  1. Requests A and B both read the log. B has the newer event.
//  2. B stores its resume, and then A its pause.
//  3. A reads again, finds the resume newer than the last mark, and stores it once more.
func (l *Link) putNewestLast(ctx context.Context, key names.Key, since uint64) error {
	for {
		entries, err := l.log.Since(ctx, key, limits.EntriesSearched, func(entry journal.Entry) bool { return entry.Seq <= since })
		s := standingOf(slices.DeleteFunc(entries, func(entry journal.Entry) bool { return entry.Seq < since }), l.Name())
		if err != nil || s.newest.seq == s.last.seq {
			return err
		}
		result, err := l.write(ctx, key, []write{{control: s.newest.Control, once: fmt.Sprint("custody.after.", s.last.seq)}})
		if result != stored {
			return err
		}
	}
}
