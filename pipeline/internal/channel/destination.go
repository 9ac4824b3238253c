package channel

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/responder"
)

// replyAddress is the chat in which the newest message was written, given its metadata. That differs
// from the conversation's id once a group has become a supergroup, or a person has a new number or hides theirs.
func (l *Link) replyAddress(conversation string, metadata json.RawMessage) (to Address, ours bool) {
	to, ours = l.traits.address(conversation)
	if from := originOf(metadata); from.Channel == l.Name() && from.Renamed {
		to.Chat = from.Chat
	}
	return to, ours
}

// destinationOf returns where a reply goes, and whether the window for free text seems to be closed there. On a service with
// a window it reads the person's newest message from the log, unless the reply's own metadata says enough.
// Any other service needs no lookup: its chats never move, or it answers a send with where one has gone.
func (l *Link) destinationOf(ctx context.Context, reply chat.Reply) (to Address, closed bool, err error) {
	to, _ = l.replyAddress(reply.Conversation, reply.Metadata)
	answersPerson := reply.Role == "" && len(reply.Answers) > 0 && originOf(reply.Metadata).Channel == l.Name()
	if l.traits.Window == 0 || answersPerson && reply.Template == nil {
		return to, false, nil
	}
	key := keyOfValid(reply.Conversation)
	opened := time.Now().Add(-l.traits.Window)
	past, err := l.recent(ctx, key, limits.EntriesSearched, func(entry journal.Entry) bool {
		m, _ := entry.Body.(journal.Message)
		return l.isPersons(m) && cmp.Or(m.ServiceTime(), entry.At).After(opened)
	})
	if err != nil {
		return to, false, notSent(err)
	}
	from, at := l.newestWritten(past)
	if from.Chat == "" {
		return to, true, nil
	}
	to = l.home(key)
	if from.Renamed {
		to.Chat = from.Chat
	}
	return to, !at.After(opened), l.checkOwner(ctx, to, key)
}

// newestWritten returns where and when the person last wrote on this channel. It returns zeros if they did not.
func (l *Link) newestWritten(past story.Story) (from origin, at time.Time) {
	for _, m := range past.Messages {
		if written := cmp.Or(m.ServiceTime(), m.At); l.isPersons(m.Message) && !written.Before(at) {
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

// checkAccount leaves a reply to another worker if the person wrote to another bot or account than this worker's.
func (l *Link) checkAccount(ctx context.Context, reply chat.Reply) error {
	if to, _ := l.traits.address(reply.Conversation); to.Account != "" && !l.policy.answersFor(to.Account) {
		return fmt.Errorf("%s: %w: the account %s is not among this one's", l.Name(), journal.ErrOtherWorker, to.Account)
	}
	if l.policy.Bot == "" || originOf(reply.Metadata).Account == l.policy.Bot {
		return nil
	}
	// The newest message decides, so that a conversation goes on once the person writes to a bot that has replaced the old one.
	past, err := l.sinceMessage(ctx, keyOfValid(reply.Conversation), limits.EntriesSearched, l.received)
	if err != nil {
		return notSent(err)
	}
	if m := past.Newest(func(m *story.Message) bool { return l.received(m.Message) }); m != nil {
		if account := originOf(m.Metadata).Account; account != "" && account != l.policy.Bot {
			return fmt.Errorf("%s: %w: the person wrote to the bot %s, and this one has the token of %s", l.Name(), journal.ErrOtherWorker, account, l.policy.Bot)
		}
	}
	return nil
}

// received reports whether a message is from this service. The metadata alone does not tell, since a producer may send the same.
func (l *Link) received(m journal.Message) bool {
	return m.FromService && originOf(m.Metadata).Channel == l.Name()
}

// answersFor reports whether an account is this bot's.
func (p Policy) answersFor(account string) bool {
	return len(p.Accounts) == 0 || slices.Contains(p.Accounts, account)
}
