package telegram

import (
	"slices"
	"time"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

// reaction is a change of all that one user has put on a message. It says neither whose that message is, nor in which topic.
type reaction struct {
	Chat struct {
		chatInfo
		Direct bool `json:"is_direct_messages"`
	}
	Message int64 `json:"message_id"`
	Date    int64
	User    user
	As      *chatInfo `json:"actor_chat"`
	Old     []emoji   `json:"old_reaction"`
	New     []emoji   `json:"new_reaction"`
}

type emoji struct{ Emoji string }

func (e emoji) isThumbUp() bool { return channel.IsThumbUp(e.Emoji) }

// event ignores a change that neither adds a 👍 nor removes one. Updates are numbered in order, which orders those of one second.
func (r reaction) event(update int64) channel.Event {
	had, has := slices.ContainsFunc(r.Old, emoji.isThumbUp), slices.ContainsFunc(r.New, emoji.isThumbUp)
	switch {
	case r.Chat.ID == 0 || r.Message == 0:
		return channel.Event{Kind: channel.Malformed}
	case had == has || r.User.Bot:
		return channel.Event{Kind: channel.Ignored}
	}
	by := (&message{From: r.User, As: r.As, Chat: r.Chat.chatInfo}).event()
	return channel.Event{
		Kind: channel.Reacted, Address: by.Address, Message: "reaction" + number(update), Sent: time.Unix(r.Date, update%int64(time.Second)),
		User: by.User, Author: by.Author, Group: by.Group && !r.Chat.Direct, Staff: r.Chat.Direct && r.As != nil,
		Reaction: channel.Reaction{To: number(r.Message), Thumb: "👍", Off: had},
	}
}
