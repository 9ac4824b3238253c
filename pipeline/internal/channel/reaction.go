package channel

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// Reaction is a 👍 that is put on a message, or taken off it.
type Reaction struct {
	// To is the id of that message.
	To string
	// Thumb is the emoji, with its skin tone. It is empty if the service does not say what was taken off.
	Thumb string
	Off   bool
	// Replaced says that another emoji has taken the place of whatever was there, which was most likely nothing.
	Replaced bool
}

var thumbUp = regexp.MustCompile(`^👍\x{FE0F}?[🏻-🏿]?\x{FE0F}?$`)

// IsThumbUp reports whether an emoji is a 👍, of any skin tone.
func IsThumbUp(emoji string) bool { return thumbUp.MatchString(emoji) }

// react stores a 👍 on the bot's open question as a message, and deletes that if it is taken back in time.
// It stores nothing for any other, and so begins no conversation.
func (l *Link) react(ctx context.Context, e Event) (result string, err error) {
	e.Addressed = true
	key, _, err := l.conversationOf(ctx, e)
	if err != nil {
		return "", err
	}
	if !l.policy.allows(e, l.home(key)) {
		return notAllowed, nil
	}
	places, err := l.placesOf(ctx, key, e)
	if err != nil {
		return "", err
	}
	for _, key := range places {
		past, err := l.awaitReactedTo(ctx, key, e)
		if err != nil {
			return "", err
		}
		writes := l.reactionWrites(past, e, l.home(key))
		if len(writes) == 0 {
			continue
		}
		if answered, err := l.answeredInThread(ctx, e); answered || err != nil {
			return string(Ignored), err
		}
		return l.write(ctx, key, writes)
	}
	return string(Ignored), nil
}

// awaitReactedTo is [Link.sinceReactedTo], but waits for the receipt of a question that is being sent, which a reaction can overtake.
func (l *Link) awaitReactedTo(ctx context.Context, key names.Key, e Event) (story.Story, error) {
	past, err := l.sinceReactedTo(ctx, key, e)
	turn, _ := past.SentAs(e.Reaction.To)
	last := past.LastEnded()
	if err != nil || turn != nil || !last.Sending() || !botAsks(last.Outcome.Reply(key, last.Seq)) {
		return past, err
	}
	if _, _, err := l.intake.AwaitReceipt(ctx, key, e.Reaction.To); err != nil {
		return past, err
	}
	return l.sinceReactedTo(ctx, key, e)
}

// sinceReactedTo returns a conversation's story from the message that was reacted to. It reads no further back than the
// last message of that user's that has been dealt with, since no earlier question is open. In a private chat that is one turn.
func (l *Link) sinceReactedTo(ctx context.Context, key names.Key, e Event) (story.Story, error) {
	reached := journal.Reaches(e.Reaction.To)
	var outcomes []journal.Outcome
	return l.recent(ctx, key, limits.EntriesSearched, func(entry journal.Entry) bool {
		switch body := entry.Body.(type) {
		case journal.Outcome:
			outcomes = append(outcomes, body)
		case journal.Message:
			if isBy(body, e.User) && slices.ContainsFunc(outcomes, func(o journal.Outcome) bool { return dealtWith(o, entry.Seq) }) {
				return true
			}
		}
		return reached(entry)
	})
}

// reactionWrites returns the entries to store for a reaction. A 👍 is never a staff reply,
// and one from staff answers only what they were asked themselves.
func (l *Link) reactionWrites(past story.Story, e Event, home Address) []write {
	q, open := openQuestion(past, e.Reaction.To, e.User, l.wordsOf)
	isStaff := e.Group && slices.Contains(l.policy.Staff, e.User)
	switch {
	case !open || e.Staff || isStaff && e.User != q.askedOf:
		return nil
	case e.Reaction.Off:
		return takingBack(past, e)
	case wasTakenBack(past, e):
		return nil
	}
	e.Text = Replying(ending(q.words), e.Reaction.Thumb)
	m := l.policy.message(l.traits, e, home)
	return []write{{message: &m, once: m.ID}}
}

// ending returns as much of a text's end as a quote has room for, since that is where a long message has its question.
func ending(words string) string {
	const ellipsis = "…"
	if len(words) <= limits.Quote {
		return words
	}
	return ellipsis + strings.ToValidUTF8(words[len(words)-limits.Quote+len(ellipsis):], "")
}

// takingBack returns the deletes of a user's 👍 that still wait for their answer. If there is none, the removal
// may have overtaken its 👍, so it is stored as the delete of a stand-in, which [wasTakenBack] finds.
func takingBack(past story.Story, e Event) (writes []write) {
	remove := func(id string) {
		control := journal.Control{Kind: journal.Delete, ID: id}
		writes = append(writes, write{control: control, once: fmt.Sprint(e.Message, ".", len(writes))})
	}
	for _, m := range past.Messages {
		isThumb := isBy(m.Message, e.User) && originOf(m.Metadata).ReactsTo == e.Reaction.To && strings.HasSuffix(m.Text, e.Reaction.Thumb)
		if isThumb && !m.Deleted && !m.Written.After(e.Sent) && !past.TurnOf(m).Ended() {
			remove(m.ID)
		}
	}
	if len(writes) == 0 && !e.Reaction.Replaced {
		remove(standInPrefix(e) + e.Sent.UTC().Format(time.RFC3339Nano))
	}
	return writes
}

// wasTakenBack reports whether a 👍 has arrived after its own removal.
func wasTakenBack(past story.Story, e Event) bool {
	return slices.ContainsFunc(controlsOf(past, journal.Delete), func(entry journal.Entry) bool {
		removal, _ := entry.Body.(journal.Control)
		stamp, isItsOwn := strings.CutPrefix(removal.ID, standInPrefix(e))
		removed, _ := time.Parse(time.RFC3339Nano, stamp)
		return isItsOwn && removed.After(e.Sent)
	})
}

// standInPrefix begins the id of a stand-in. The time of the removal follows, since a story keeps only the id of a delete.
func standInPrefix(e Event) string { return "thumb-" + e.Reaction.To + "-" + e.User + "-" }
