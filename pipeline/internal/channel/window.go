package channel

import (
	"cmp"
	"context"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/responder"
)

// destination is where a reply goes, and whether free text seems to be refused there.
type destination struct {
	Address
	closed bool
}

// destinationOf returns where a reply goes. On a service with a window it reads the person's newest message from the log, unless
// the reply's own metadata says enough. The other services need no lookup, since Slack's chats never move and Telegram says where one has gone.
func (l *Link) destinationOf(ctx context.Context, reply chat.Reply) (destination, error) {
	to, _ := l.replyAddress(reply.Conversation, reply.Metadata)
	answersPerson := reply.Role == "" && len(reply.Answers) > 0 && originOf(reply.Metadata).Channel == l.Name()
	if l.traits.Window == 0 || answersPerson && reply.Template == nil {
		return destination{Address: to}, nil
	}
	key, err := names.KeyOf(reply.Conversation)
	if err != nil {
		return destination{}, responder.Permanent(err)
	}
	opened := time.Now().Add(-l.traits.Window)
	past, err := l.recent(ctx, key, limits.EntriesSearched, func(entry journal.Entry) bool {
		m, _ := entry.Body.(journal.Message)
		return l.isPersons(m) && cmp.Or(m.Written, entry.At).After(opened)
	})
	if err != nil {
		return destination{}, notSent(err)
	}
	from, at := l.newestWritten(past)
	if from.Chat == "" {
		return destination{Address: to, closed: true}, nil
	}
	if to = l.home(key); from.Renamed {
		to.Chat = from.Chat
	}
	return destination{Address: to, closed: !at.After(opened)}, l.checkOwner(ctx, to, key)
}

// newestWritten returns where and when the person last wrote on this channel. It returns zeros if they did not.
func (l *Link) newestWritten(past story.Story) (from origin, at time.Time) {
	for _, m := range past.Messages {
		if written := cmp.Or(m.Written, m.At); l.isPersons(m.Message) && !written.Before(at) {
			from, at = originOf(m.Metadata), written
		}
	}
	return from, at
}

// isPersons reports whether the person wrote a message on this channel, and so opened its window.
func (l *Link) isPersons(m journal.Message) bool {
	return !m.Staff && m.Retry.Seq == 0 && originOf(m.Metadata).Channel == l.Name()
}

// checkOwner keeps what is meant for one person from the next owner of their number.
func (l *Link) checkOwner(ctx context.Context, to Address, key names.Key) error {
	number, err := l.keyOf(to)
	if err != nil {
		return responder.Permanent(err)
	}
	owner, err := l.log.Alias(ctx, number)
	if err != nil {
		return notSent(err)
	}
	if owner != "" && owner != key {
		return responder.Permanent(&Refusal{Reason: l.Name() + ": someone else now has this person's number; wait until they write again"})
	}
	return nil
}

// notSent hides a cause, since a timeout would look like a send with an unknown result.
func notSent(cause error) error {
	return &Refusal{Reason: "not sent, because the conversation could not be read: " + cause.Error()}
}
