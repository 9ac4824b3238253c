package slack

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

type envelope struct {
	Type, Challenge string
	ID              string `json:"event_id"`
	App             string `json:"api_app_id"`
	Event           event
	Authorizations  []struct {
		User string `json:"user_id"`
		Bot  bool   `json:"is_bot"`
	}
}

type event struct {
	message
	reaction
	Type, Channel string
	ChannelType   string  `json:"channel_type"`
	Changed       message `json:"message"`
	Previous      message `json:"previous_message"`
	Deleted       string  `json:"deleted_ts"`
}

type message struct {
	body
	Subtype, User, TS string
	Hidden            bool
	Thread            string `json:"thread_ts"`
	Replies           int    `json:"reply_count"`
	Parent            string `json:"parent_user_id"`
	Bot               string `json:"bot_id"`
	App               string `json:"app_id"`
	Username          string
	BotProfile        struct{ Name string } `json:"bot_profile"`
}

// identity is the ids by which the bot knows its own messages and mentions.
type identity struct{ user, app string }

func (id identity) wrote(m message) bool {
	return m.App != "" && m.App == id.app || m.User != "" && m.User == id.user
}

var (
	// written are the subtypes of what someone wrote.
	written = []string{"", "bot_message", "file_comment", "file_mention", "file_share", "me_message", "reply_broadcast", "thread_broadcast"}
	// notice matches the subtypes of what Slack writes itself, such as joins and topics.
	notice = regexp.MustCompile(`^(channel|group|joiner|reminder|sh_room)_|^(app_conversation_join|assistant_app_thread|bot_(add|disable|enable|remove)|` +
		`document_mention|ekm_access_denied|huddle_thread|message_replied|(un)?pinned_item|slackbot_response|tabbed_canvas_updated|tombstone)$`)
	// mention matches a person, a user group, or a whole channel.
	mention = regexp.MustCompile(`<(?:@|!subteam\^)(\w+)[|>]|<!(?:here|channel|everyone)[|>]`)
)

// read converts a webhook's body. A field of an unexpected shape is skipped, and the rest is kept.
func read(body []byte) (channel.Batch, identity) {
	if payload, found := payloadOf(body); found {
		return channel.Batch{Events: []channel.Event{tapOf(payload)}}, identity{}
	}
	var env envelope
	garbled := json.Unmarshal(body, &env) != nil
	e := channel.Event{Kind: channel.Unknown}
	switch {
	case env.Type == "url_verification":
		return channel.Batch{Answer: env.Challenge}, identity{}
	case env.Type == "" && garbled:
		e.Kind = channel.Malformed
	case env.Type == "event_callback" && (env.Event.Type == "message" || env.Event.Type == "app_mention"): // A mention comes as both, under one ts.
		e = env.event()
	case env.Type == "event_callback" && (env.Event.Type == "reaction_added" || env.Event.Type == reactionRemoved):
		e = env.reactionEvent()
	}
	if garbled && e.Unread == unnamedType {
		e = channel.Event{Kind: channel.Malformed}
	}
	return channel.Batch{Events: []channel.Event{e}}, env.identity()
}

func (env envelope) event() channel.Event {
	kind, m := env.Event.subject()
	self := env.identity()
	if kind == channel.Ignored || notice.MatchString(m.Subtype) || self.wrote(m) {
		return channel.Event{Kind: channel.Ignored}
	}
	e := m.event(kind, env.Event.Channel, self)
	e.Change = env.ID
	if kind == channel.Edited {
		e.Changed = timeOf(env.Event.TS)
	}
	e.Group = e.Group && env.Event.ChannelType != "im"
	return e
}

func (m message) event(kind channel.Kind, chat string, self identity) channel.Event {
	e := channel.Event{
		Kind: kind, Address: channel.Address{Chat: chat}, Message: m.TS, Sent: timeOf(m.TS), HasThread: m.Replies > 0 || m.Thread != "" && m.Thread == m.TS,
		User: cmp.Or(m.User, m.Bot), Group: !strings.HasPrefix(chat, "D"), Addressed: self.user != "" && m.Parent == self.user,
		Text: readable(channel.Join("\n", m.ownText(), m.forwardedText())), Files: m.files(),
	}
	if m.Bot != "" {
		e.Bot, e.Author = true, cmp.Or(m.Username, m.BotProfile.Name)
	}
	if m.Thread != m.TS { // The message that a thread hangs from stays in the channel.
		e.Thread = m.Thread
	}
	for _, match := range mention.FindAllStringSubmatch(m.ownText(), -1) {
		if self.user != "" && match[1] == self.user {
			e.Addressed = true
		} else {
			e.ToOthers = true
		}
	}
	switch {
	case !slices.Contains(written, m.Subtype):
		e.Unread = m.Subtype
	case kind == channel.Said && e.Text == "" && len(e.Files) == 0:
		e.Unread = m.typeName()
	default:
		return e
	}
	e.Text = channel.Join(" ", channel.Placeholder(e.Unread), e.Text)
	return e
}

// subject returns what happened, and to which message.
func (ev event) subject() (channel.Kind, message) {
	switch {
	case ev.Subtype == "message_deleted":
		ev.Previous.TS = ev.Deleted
		return channel.Deleted, ev.Previous
	case ev.Subtype != "message_changed" && ev.Hidden:
		return channel.Ignored, ev.message
	case ev.Subtype != "message_changed":
		return channel.Said, ev.message
	case ev.Changed.Subtype == "tombstone": // It was deleted, and has replies.
		ev.Previous.Thread = ev.Previous.TS
		return channel.Deleted, ev.Previous
	case ev.Changed.ownText() == ev.Previous.ownText(): // A preview or a reply was added.
		return channel.Ignored, ev.Changed
	default:
		return channel.Edited, ev.Changed
	}
}

func (env envelope) identity() identity {
	self := identity{app: env.App}
	for _, authorization := range env.Authorizations {
		if authorization.Bot {
			self.user = cmp.Or(self.user, authorization.User)
		}
	}
	return self
}

// timeOf parses a ts, which is in seconds with six decimals. A float would round them.
func timeOf(ts string) time.Time {
	sinceEpoch, err := time.ParseDuration(ts + "s")
	if err != nil || sinceEpoch <= 0 {
		return time.Time{}
	}
	return time.Unix(0, 0).Add(sinceEpoch)
}
