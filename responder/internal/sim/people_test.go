package sim

import (
	"slices"
	"strconv"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
)

// planTalk plans bursts of input, and returns a time a little after the last.
func (w *world) planTalk() (end instant) {
	for _, c := range w.chats {
		w.plan(0, nil, c.say)
		var at instant
		for range 2 + w.rng.IntN(10/len(w.chats)) {
			at += w.upTo(pick(w, 100*time.Millisecond, 2*time.Second, 6*time.Second))
			w.plan(at, nil, c.act)
		}
		end = max(end, at)
	}
	return end + w.upTo(2*leaseTTL)
}

// planNonStop types for longer than a reply may take, with gaps around the window's length.
func (w *world) planNonStop() {
	c, longestGap := w.chats[0], pick(w, w.policy.Quiet, w.policy.Quiet+w.modelTime)
	for at := instant(0); at < w.bound()+time.Second; at += longestGap/2 + w.upTo(longestGap/2) {
		if at > 0 && w.chance(0.3) {
			w.plan(at, nil, func() { c.store(journal.Control{Kind: journal.Typing}) })
		} else {
			w.plan(at, nil, c.say)
		}
	}
}

// act stores one input of any kind.
func (c *chat) act() {
	switch n := c.rng.IntN(100); {
	case n < 50:
		c.say()
	case n < 62: // With few texts, some edits change nothing and some undo another.
		c.store(journal.Control{Kind: journal.Edit, ID: c.recentID(), Text: pick(c.world, "red", "green", "blue")})
	case n < 71:
		c.store(journal.Control{Kind: journal.Delete, ID: c.recentID()})
	case n < 78:
		c.store(journal.Control{Kind: journal.PauseControl, For: pick(c.world, "", "2s", "10s")})
	case n < 95:
		c.store(journal.Control{Kind: pick(c.world, journal.Stop, journal.Stop, journal.Resume, journal.Resume, journal.Typing, journal.Typing, journal.Reset, journal.Deliver)})
	case n < 98:
		c.store(journal.Message{ID: c.newID(), Text: "red", Staff: true})
	default:
		c.store(journal.Junk{})
	}
}

func (c *chat) say() { c.store(journal.Message{ID: c.newID(), Text: "red"}) }

func (c *chat) newID() string {
	c.said++
	return "m" + strconv.Itoa(c.said)
}

func (c *chat) recentID() string { return "m" + strconv.Itoa(max(1, c.said-c.rng.IntN(3))) }

// index lists a failure, which an operator may then retry, once.
func (c *chat) index(failure journal.Failure) {
	if slices.Contains(c.failures, failure.Seq) {
		return
	}
	if c.failures = append(c.failures, failure.Seq); c.chance(0.7) {
		c.after(c.upTo(leaseTTL), nil, func() { c.retry(failure.Seq) })
	}
}

func (c *chat) retry(seq uint64) {
	planner := ledger.RetryPlanner{Seq: seq}
	for _, entry := range c.replica(c.now) {
		planner.Apply(entry)
	}
	plan, _ := planner.Plan(epoch.Add(c.now)) // An operator who is refused gives up.
	for _, body := range plan.Entries {
		c.reach("retry", journal.KindOf(body))
		c.store(body)
	}
}
