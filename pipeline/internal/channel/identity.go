package channel

import (
	"cmp"
	"context"
	"fmt"

	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/names"
)

// conversationOf returns the conversation that an event belongs to. A conversation keeps the id under which
// it began, and a chat's other ids are aliases for it. It also reports whether the event's lasting id has its alias, or needs none.
func (l *Link) conversationOf(ctx context.Context, e Event) (key names.Key, settled bool, err error) {
	current, currentErr := l.keyOf(e.Address)
	lasting, lastingErr := l.keyOf(e.lasting())
	if err := cmp.Or(currentErr, lastingErr); err != nil {
		return "", false, err
	}
	if l.traits.KeepsID != nil && l.traits.KeepsID(e.Chat) {
		return current, true, nil
	}
	switch key, err = l.log.Alias(ctx, lasting); {
	case err != nil || key != "":
		return key, true, err
	case lasting == current:
		return current, e.Lasting == "", nil
	}
	key, err = l.choose(ctx, current, lasting)
	return key, false, err
}

// choose picks the conversation of a person who has both a number and a user id, and no alias yet. It is
// the one that was active last, or else the number's, unless that belongs to an earlier owner of the number.
func (l *Link) choose(ctx context.Context, number, userID names.Key) (names.Key, error) {
	numberTail, numberErr := l.log.Tail(ctx, number)
	userTail, userErr := l.log.Tail(ctx, userID)
	if err := cmp.Or(numberErr, userErr); err != nil || userTail > numberTail {
		return userID, err
	}
	if numberTail > 0 {
		if taken, err := l.log.HasAlias(ctx, number); err != nil || taken {
			return userID, err
		}
	}
	return number, nil
}

// settle stores the aliases that an event shows to be missing, and returns its conversation. A number
// stands for the conversation of whoever last wrote from it, so that an event which names only the number finds that.
func (l *Link) settle(ctx context.Context, e Event, key names.Key, settled bool) (_ names.Key, err error) {
	if !settled {
		if key, err = l.addAlias(ctx, e.lasting(), key); err != nil {
			return "", err
		}
	}
	if e.lasting() == e.Address {
		return key, nil
	}
	number, _ := l.keyOf(e.Address) // conversationOf has checked this address.
	known, err := l.log.Alias(ctx, number)
	if err == nil && cmp.Or(known, number) != key {
		err = l.log.SetAlias(ctx, number, key)
	}
	return key, err
}

// move lets a conversation go on under its chat's new id.
func (l *Link) move(ctx context.Context, e Event) error {
	key, _, err := l.conversationOf(ctx, e)
	if err != nil {
		return err
	}
	// An allow-list may name only the chat's users, so a chat that has been let in counts as allowed.
	tail, err := l.log.Tail(ctx, key)
	if err == nil && (tail > 0 || l.policy.allows(e, l.home(key))) {
		_, err = l.addAlias(ctx, e.inChat(e.MovedTo), key)
	}
	return err
}

// addAlias returns the conversation that the address stands for, which is another if another worker was first.
func (l *Link) addAlias(ctx context.Context, from Address, to names.Key) (names.Key, error) {
	alias, err := l.keyOf(from)
	if err != nil {
		return "", err
	}
	return l.log.AddAlias(ctx, alias, to)
}

func (l *Link) keyOf(a Address) (names.Key, error) {
	key, err := names.KeyOf(l.traits.conversation(a))
	if err != nil {
		return "", fmt.Errorf("%w: %w", intake.ErrInvalid, err)
	}
	return key, nil
}

// home is the address in a conversation's id.
func (l *Link) home(key names.Key) Address {
	address, _ := l.traits.address(key.Conversation())
	return address
}

// keyOfValid returns the key of a turn's or a reply's conversation, whose id was checked when it was stored.
func keyOfValid(conversation string) names.Key {
	key, _ := names.KeyOf(conversation)
	return key
}
