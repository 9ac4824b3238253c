package channel

import (
	"context"
	"fmt"
	"slices"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// checkAccount leaves a reply to another worker if the person wrote to another bot or number than this worker's.
func (l *Link) checkAccount(ctx context.Context, reply chat.Reply) error {
	if to, _ := l.traits.address(reply.Conversation); to.Thread != "" && !l.policy.answersFor(to.Thread) {
		return fmt.Errorf("%s: %w: the number %s is not among this one's", l.Name(), journal.ErrOtherWorker, to.Thread)
	}
	if l.traits.Account == "" || originOf(reply.Metadata).Account == l.traits.Account {
		return nil
	}
	// The newest message decides, so that a conversation goes on once the person writes to a bot that has replaced the old one.
	account, err := l.newestAccount(ctx, reply.Conversation)
	if err != nil {
		return notSent(err)
	}
	if account != "" && account != l.traits.Account {
		return fmt.Errorf("%s: %w: the person wrote to the bot %s, and this one has the token of %s", l.Name(), journal.ErrOtherWorker, account, l.traits.Account)
	}
	return nil
}

// newestAccount returns the account that got a conversation's newest message, or "" if that is not on record.
func (l *Link) newestAccount(ctx context.Context, conversation string) (string, error) {
	key, err := names.KeyOf(conversation)
	if err != nil {
		return "", err
	}
	past, err := l.sinceMessage(ctx, key, limits.EntriesSearched, l.received)
	if m := past.Newest(func(m *story.Message) bool { return l.received(m.Message) }); m != nil {
		return originOf(m.Metadata).Account, err
	}
	return "", err
}

// received reports whether a message is from this service. A producer
// may send the same metadata, but only a channel says when a message was written.
func (l *Link) received(m journal.Message) bool {
	return !m.Written.IsZero() && originOf(m.Metadata).Channel == l.Name()
}

// answersFor reports whether a business number is this bot's.
func (p Policy) answersFor(number string) bool {
	return len(p.Numbers) == 0 || slices.Contains(p.Numbers, number)
}
