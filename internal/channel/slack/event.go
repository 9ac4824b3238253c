package slack

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/channel"
)

type envelope struct {
	Type, Challenge string
	ID              string `json:"event_id"`
	App             string `json:"api_app_id"`
	Event           json.RawMessage
	Authorizations  []struct {
		User string `json:"user_id"`
		Bot  bool   `json:"is_bot"`
	}
}

type event struct {
	message
	Type, Channel string
	ChannelType   string  `json:"channel_type"`
	Changed       message `json:"message"`
	Previous      message `json:"previous_message"`
	Deleted       string  `json:"deleted_ts"`
}

type message struct {
	Subtype, User, Text, TS string
	Thread                  string `json:"thread_ts"`
	Parent                  string `json:"parent_user_id"`
	Bot                     string `json:"bot_id"`
	App                     string `json:"app_id"`
	Files                   []struct{ ID, Mimetype, Name string }
}

// userSubtypes are the subtypes that someone wrote, unlike joins and topics.
var userSubtypes = []string{"", "file_share", "thread_broadcast", "me_message", "bot_message"}

var unescape = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")

func read(body []byte) channel.Batch {
	var env envelope
	e := channel.Event{Kind: channel.Unknown}
	switch err := json.Unmarshal(body, &env); {
	case err != nil:
		e.Kind = channel.Malformed
	case env.Type == "url_verification":
		return channel.Batch{Answer: env.Challenge}
	case env.Type == "event_callback":
		e = env.event()
	}
	return channel.Batch{Events: []channel.Event{e}}
}

func (env envelope) event() channel.Event {
	var ev event
	err := json.Unmarshal(env.Event, &ev)
	switch {
	case ev.Type != "message" && ev.Type != "app_mention": // A mention comes as both, under one ts.
		return channel.Event{Kind: channel.Unknown}
	case err != nil:
		return channel.Event{Kind: channel.Malformed}
	}
	kind, m := ev.subject()
	self := env.botUser()
	if kind == channel.Ignored || !slices.Contains(userSubtypes, m.Subtype) || m.App != "" && m.App == env.App || m.User != "" && m.User == self {
		return channel.Event{Kind: channel.Ignored}
	}
	seconds, _ := strconv.ParseFloat(m.TS, 64)
	e := channel.Event{
		Kind: kind, Address: channel.Address{Chat: ev.Channel}, Message: m.TS, Sent: time.Unix(int64(seconds), 0), Change: env.ID,
		User: cmp.Or(m.User, m.Bot), Bot: m.Bot != "", Text: unescape.Replace(m.Text),
		Group:     ev.ChannelType != "im" && !strings.HasPrefix(ev.Channel, "D"),
		Addressed: self != "" && (strings.Contains(m.Text, "<@"+self+">") || strings.Contains(m.Text, "<@"+self+"|") || m.Parent == self),
	}
	if m.Thread != m.TS { // The message that a thread hangs from stays in the channel.
		e.Thread = m.Thread
	}
	for _, f := range m.Files {
		e.Files = append(e.Files, channel.File{ID: f.ID, Type: f.Mimetype, Name: f.Name})
	}
	if kind == channel.Said && m.Text == "" && len(m.Files) == 0 {
		return channel.Event{Kind: channel.Unknown}
	}
	return e
}

// subject returns what happened, and to which message.
func (ev event) subject() (channel.Kind, message) {
	switch {
	case ev.Subtype == "message_deleted":
		ev.Previous.TS = ev.Deleted
		return channel.Deleted, ev.Previous
	case ev.Subtype != "message_changed":
		return channel.Said, ev.message
	case ev.Changed.Subtype == "tombstone": // It was deleted, and has replies.
		return channel.Deleted, ev.Previous
	case ev.Changed.Text == ev.Previous.Text: // A preview or a reply was added.
		return channel.Ignored, ev.Changed
	default:
		return channel.Edited, ev.Changed
	}
}

func (env envelope) botUser() string {
	for _, authorization := range env.Authorizations {
		if authorization.Bot {
			return authorization.User
		}
	}
	return ""
}
