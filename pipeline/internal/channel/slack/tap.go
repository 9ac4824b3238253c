package slack

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"strings"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

// interaction is what Slack posts when a person uses a part of the bot's message.
type interaction struct {
	Type          string
	User, Channel struct{ ID string }
	Message       message
	Container     struct {
		Channel string `json:"channel_id"`
		TS      string `json:"message_ts"`
		Thread  string `json:"thread_ts"`
	}
	Actions []struct {
		Type, Value string
		Text        struct{ Text string }
		TS          string `json:"action_ts"`
	}
}

// payloadOf returns an interaction's JSON, which comes in a form. An event is bare JSON, and has none.
func payloadOf(body []byte) (payload string, found bool) {
	if !bytes.HasPrefix(body, []byte("payload=")) {
		return "", false
	}
	form, _ := url.ParseQuery(string(body)) // What does not parse is empty, and so malformed.
	return form.Get("payload"), true
}

func tapOf(payload string) channel.Event {
	var in interaction
	if json.Unmarshal([]byte(payload), &in) != nil && in.Type == "" {
		return channel.Event{Kind: channel.Malformed}
	}
	if in.Type != "block_actions" || len(in.Actions) == 0 || in.Actions[0].Type != "button" || in.Actions[0].Value == "" {
		return channel.Event{Kind: channel.Unknown}
	}
	action, chat := in.Actions[0], cmp.Or(in.Channel.ID, in.Container.Channel)
	if action.TS == "" || in.User.ID == "" {
		return channel.Event{Kind: channel.Malformed}
	}
	e := channel.Event{
		Kind: channel.Said, Address: channel.Address{Chat: chat}, Message: "tap" + action.TS + "-" + in.User.ID, Sent: timeOf(action.TS),
		User: in.User.ID, Group: !strings.HasPrefix(chat, "D"), Addressed: true, Text: cmp.Or(unescape.Replace(action.Text.Text), action.Value), Button: action.Value,
	}
	// The message that a thread hangs from stays in the channel.
	if thread := cmp.Or(in.Message.Thread, in.Container.Thread); thread != cmp.Or(in.Message.TS, in.Container.TS) {
		e.Thread = thread
	}
	return e
}
