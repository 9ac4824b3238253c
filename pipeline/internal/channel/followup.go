package channel

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// isAddressed also counts the rest of an album, whose first message alone has the caption, and a follow-up.
func (l *Link) isAddressed(ctx context.Context, key names.Key, e Event) (bool, error) {
	if e.Album != "" {
		l.albums.Change(e.Album, time.Now(), func(addressed *bool) {
			*addressed = *addressed || e.Addressed
			e.Addressed = *addressed
		})
	}
	if !l.policy.mayFollowUp(e) {
		return e.Addressed, nil
	}
	latest, err := l.log.Since(ctx, key, limits.ExchangeEntries, func(entry journal.Entry) bool { return isBy(entry, e.User) })
	return followsUp(latest, e.User, l.inThread(e) && !e.ToOthers, time.Now()), err
}

func (p Policy) mayFollowUp(e Event) bool { return e.Kind == Said && !e.Bot && p.isContext(e) }

// followsUp reports whether a user's next message in a group is for the bot without saying so, given the
// latest entries. Their last message must have been for the bot. While it waits for its answer, they are still
// in their burst. In a thread the exchange also goes on after the answer, if that asked something or nobody else has written.
func followsUp(entries []journal.Entry, user string, inThread bool, now time.Time) bool {
	i := len(entries) - 1
	for i >= 0 && !isBy(entries[i], user) {
		i--
	}
	if i < 0 || !entries[i].Body.(journal.Message).NeedsAnswer() || now.Sub(entries[i].At) > limits.FollowUp {
		return false
	}
	var answered, asked, interrupted bool
	for _, entry := range entries[i+1:] {
		switch body := entry.Body.(type) {
		case journal.Message:
			interrupted = true
		case journal.Outcome:
			answered = answered || body.Through >= entries[i].Seq
			asked = asked || slices.Contains(body.Covers, entries[i].Seq) && strings.ContainsAny(body.Text, "?？؟")
		}
	}
	return !answered || inThread && (asked || !interrupted)
}

func isBy(entry journal.Entry, user string) bool {
	m, isMessage := entry.Body.(journal.Message)
	return isMessage && user != "" && originOf(m.Metadata).User == user
}
