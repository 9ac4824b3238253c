package channel

import (
	"context"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// A service whose reactions lack their thread needs two aliases to find it. Each has the id of a thread that cannot exist.
// The first is stored before a question is sent, for a reaction that overtakes the service's answer to the send.
func lastAskedIn(chat Address) Address            { return chat.inThread("asking") }
func sentIn(chat Address, message string) Address { return chat.inThread("sent-" + message) }

// sendFindably is [Link.sendPiece], and also stores the aliases by which a reaction finds a question in a thread.
func (l *Link) sendFindably(ctx context.Context, reply chat.Reply, piece forms) (journal.Sent, error) {
	to, _ := l.replyAddress(reply.Conversation, reply.Metadata)
	if !l.traits.ReactionsLackThread || to.Thread == "" || !botAsks(reply) {
		return l.sendPiece(ctx, reply, piece)
	}
	l.pointTo(ctx, lastAskedIn(to), reply.Conversation)
	sent, err := l.sendPiece(ctx, reply, piece)
	if sent.Message != "" {
		l.pointTo(ctx, sentIn(to, sent.Message), reply.Conversation)
	}
	return sent, err
}

// pointTo stores an alias. A failure must not hold the reply back, or have it sent again.
func (l *Link) pointTo(ctx context.Context, from Address, conversation string) {
	ctx, cancel := context.WithTimeout(ctx, limits.CourtesyTime)
	defer cancel()
	alias, err := l.keyOf(from)
	if err == nil {
		err = l.log.SetPassingAlias(ctx, alias, keyOfValid(conversation))
	}
	if err != nil {
		l.logger.Warn("a 👍 on this question may be missed", "conversation", conversation, "error", err)
	}
}

// placesOf returns the conversations that may have the question that was reacted to, given that of the chat itself.
func (l *Link) placesOf(ctx context.Context, chat names.Key, e Event) ([]names.Key, error) {
	if !l.traits.ReactionsLackThread {
		return []names.Key{chat}, nil
	}
	// This is read first, since the next question replaces it only once this one has its own alias.
	latest, err := l.aliasOf(ctx, lastAskedIn(e.Address))
	if err != nil {
		return nil, err
	}
	thread, err := l.aliasOf(ctx, sentIn(e.Address, e.Reaction.To))
	switch {
	case thread != "":
		return []names.Key{thread}, err
	case latest != "":
		return []names.Key{chat, latest}, err
	default:
		return []names.Key{chat}, err
	}
}

func (l *Link) aliasOf(ctx context.Context, from Address) (names.Key, error) {
	alias, err := l.keyOf(from)
	if err != nil {
		return "", err
	}
	return l.log.Alias(ctx, alias)
}

// answeredInThread reports whether the giver of a 👍 has written in a thread that hangs from the question, which is another conversation.
func (l *Link) answeredInThread(ctx context.Context, e Event) (bool, error) {
	if _, hasThreads := l.channel.(ThreadReader); !hasThreads || e.Reaction.Off {
		return false, nil
	}
	thread, err := l.keyOf(e.inThread(e.Reaction.To))
	if err != nil {
		return false, err
	}
	past, err := l.sinceMessage(ctx, thread, limits.EntriesSearched, func(m journal.Message) bool { return isBy(m, e.User) })
	return past.Newest(func(m *story.Message) bool { return isBy(m.Message, e.User) && !m.Deleted }) != nil, err
}
