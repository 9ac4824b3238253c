package admin

import (
	"cmp"
	"context"
	"slices"

	"github.com/turngate/turngate/internal/journal"
)

// lastAttemptsKept is how many of a reply's latest attempts a page of turns has, beside the first.
const lastAttemptsKept = 2

// Turns is [Admin.Timeline] with a page of whole turns, which its limit counts. The first page also
// has what no outcome has ended yet. Of a reply's attempts, it has only the first and the last two.
func (a *Admin) Turns(ctx context.Context, conversation string, page Page) (Timeline, error) {
	key, keyErr := keyOf(conversation)
	found, pageErr := pageOf[Event](page)
	if err := cmp.Or(keyErr, pageErr); err != nil {
		return Timeline{}, err
	}
	var entries []journal.Entry
	if err := a.log.WalkTurns(ctx, key, page.Before, found.Limit, func(entry journal.Entry) { entries = append(entries, abridged(entry)) }); err != nil {
		return Timeline{}, unavailable(err)
	}
	entries, next := lastTurns(entries, found.Limit, page.Before == 0)
	return a.timeline(ctx, key, withAttemptsFolded(entries), next)
}

// lastTurns keeps the entries of the last n turns, and if withOpen those of the turn
// that has not ended. If there are earlier turns, next is the first outcome that it keeps.
func lastTurns(entries []journal.Entry, n int, withOpen bool) (kept []journal.Entry, next uint64) {
	outcomes := slices.DeleteFunc(slices.Clone(entries), func(entry journal.Entry) bool {
		_, ends := entry.Body.(journal.Outcome)
		return !ends
	})
	var earlier, last journal.Entry
	if len(outcomes) > 0 {
		last = outcomes[len(outcomes)-1]
	}
	if first := len(outcomes) - n; first > 0 {
		earlier, next = outcomes[first-1], outcomes[first].Seq
	}
	return slices.DeleteFunc(entries, func(entry journal.Entry) bool {
		return isEndedBy(earlier, entry) || !withOpen && !isEndedBy(last, entry)
	}), next
}

// isEndedBy reports whether an entry belongs to an outcome's turn, or to an earlier one.
// Input that came too late for the outcome is the next turn's, and a delivery is its reply's.
func isEndedBy(outcome, entry journal.Entry) bool {
	o, _ := outcome.Body.(journal.Outcome)
	switch body := entry.Body.(type) {
	case journal.Attempt:
		return body.Reply <= outcome.Seq
	case journal.Receipt:
		return body.Reply <= outcome.Seq
	case journal.Outcome, journal.Discard, journal.Claim, journal.Prepare:
		return entry.Seq <= outcome.Seq
	default:
		return o.Settles(entry)
	}
}

func withAttemptsFolded(entries []journal.Entry) []journal.Entry {
	latest := map[uint64]int{}
	for _, entry := range entries {
		reply, number := journal.AttemptOf(entry.Body)
		latest[reply] = max(latest[reply], number)
	}
	return slices.DeleteFunc(entries, func(entry journal.Entry) bool {
		reply, number := journal.AttemptOf(entry.Body)
		return number > 1 && number <= latest[reply]-lastAttemptsKept
	})
}
