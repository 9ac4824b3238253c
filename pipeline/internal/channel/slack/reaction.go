package slack

import (
	"strings"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

const reactionRemoved = "reaction_removed"

// reaction is the part of an event that tells of one. It does not say which thread its message is in.
type reaction struct {
	Name     string `json:"reaction"`
	Item     struct{ Type, Channel, TS string }
	ItemUser string `json:"item_user"`
	At       string `json:"event_ts"`
}

// skinTones is what each ending of an emoji's name adds to it.
var skinTones = map[string]string{"skin-tone-2": "🏻", "skin-tone-3": "🏼", "skin-tone-4": "🏽", "skin-tone-5": "🏾", "skin-tone-6": "🏿"}

// reactionEvent ignores all but someone else's 👍 on a message that may be the bot's.
func (env envelope) reactionEvent() channel.Event {
	r, user, self := env.Event.reaction, env.Event.User, env.identity().user
	name, tone, _ := strings.Cut(r.Name, "::")
	onOthers := self != "" && r.ItemUser != "" && r.ItemUser != self
	switch {
	case name != "+1" && name != "thumbsup" || r.Item.Type != "message" || onOthers || user == self:
		return channel.Event{Kind: channel.Ignored}
	case r.At == "" || r.Item.TS == "" || user == "":
		return channel.Event{Kind: channel.Malformed}
	}
	return channel.Event{
		Kind: channel.Reacted, Address: channel.Address{Chat: r.Item.Channel}, Message: "reaction" + r.At + "-" + user, Sent: timeOf(r.At),
		User: user, Group: !strings.HasPrefix(r.Item.Channel, "D"),
		Reaction: channel.Reaction{To: r.Item.TS, Thumb: "👍" + skinTones[tone], Off: env.Event.Type == reactionRemoved},
	}
}
