package channel

import (
	"context"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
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
	latest, err := l.sinceMessage(ctx, key, limits.ExchangeEntries, func(m journal.Message) bool { return isBy(m, e.User) })
	return followsUp(latest, e.User, l.inThread(e) && !e.ToOthers, time.Now()), err
}

func (p Policy) mayFollowUp(e Event) bool { return e.Kind == Said && !e.Bot && p.isContext(e) }

// followsUp reports whether a user's next message in a group is for the bot without saying so, given the
// latest turns. Their last message must have been for the bot. While it waits for its answer, they are still
// in their burst. In a thread the exchange also goes on after the answer, if that asked something or nobody else has written.
func followsUp(latest story.Story, user string, inThread bool, now time.Time) bool {
	m := latest.Newest(func(m *story.Message) bool { return isBy(m.Message, user) })
	if m == nil || !m.NeedsAnswer() || now.Sub(m.At) > limits.FollowUp {
		return false
	}
	turn := latest.TurnOf(m)
	asked := turn.Covers(m) && asks(turn.Outcome.Text)
	interrupted := m != latest.Messages[len(latest.Messages)-1]
	return !turn.Ended() || inThread && (asked || !interrupted)
}

func isBy(m journal.Message, user string) bool {
	return user != "" && originOf(m.Metadata).User == user
}
