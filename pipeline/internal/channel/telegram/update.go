package telegram

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

type update struct {
	ID       int64     `json:"update_id"`
	Message  *message  `json:"message"`
	Edited   *message  `json:"edited_message"`
	Tap      *tap      `json:"callback_query"`
	Reaction *reaction `json:"message_reaction"`
}

type message struct {
	body
	ID       int64 `json:"message_id"`
	Date     int64
	EditDate int64 `json:"edit_date"`
	From     user
	Chat     chatInfo
	As       *chatInfo `json:"sender_chat"`
	Thread   int64     `json:"message_thread_id"`
	Album    string    `json:"media_group_id"`
	InTopic  bool      `json:"is_topic_message"`
	Direct   struct {
		ID   int64 `json:"topic_id"`
		User user
	} `json:"direct_messages_topic"`
	Keyboard    keyboard `json:"reply_markup"`
	MigrateTo   int64    `json:"migrate_to_chat_id"`
	MigrateFrom int64    `json:"migrate_from_chat_id"`

	Forward     *origin  `json:"forward_origin"`
	ReplyTo     *message `json:"reply_to_message"`
	External    *message `json:"external_reply"` // the message in another chat that it replies to
	Origin      origin   // where such a message is from
	ReplyStory  *story   `json:"reply_to_story"`
	ReplyTask   int      `json:"reply_to_checklist_task_id"`
	ReplyOption string   `json:"reply_to_poll_option_id"`
	Quote       struct {
		Text     string
		Entities []entity
	}
}

// UnmarshalJSON skips a field of an unexpected shape, so that the rest is kept. It also records which fields there are.
func (m *message) UnmarshalJSON(data []byte) error {
	type fields message
	m.garbled = json.Unmarshal(data, (*fields)(m)) != nil
	_ = json.Unmarshal(data, &m.fields) // What is not an object has none.
	return nil
}

type user struct {
	ID       int64
	Bot      bool   `json:"is_bot"`
	First    string `json:"first_name"`
	Last     string `json:"last_name"`
	Username string
}

func (u user) name() string { return channel.Join(" ", u.First, u.Last) }

type chatInfo struct {
	user
	Type, Title string
}

func (c chatInfo) name() string { return cmp.Or(c.Title, c.user.name()) }

// origin is who first sent a message.
type origin struct {
	User   user     `json:"sender_user"`
	Hidden string   `json:"sender_user_name"`
	As     chatInfo `json:"sender_chat"`
	Chat   chatInfo
}

func (o origin) name() string { return cmp.Or(o.User.name(), o.Hidden, o.As.name(), o.Chat.name()) }

// eventOf converts an update. It also returns the message, if a person wrote one.
func eventOf(raw []byte) (channel.Event, *message) {
	var u update
	err := json.Unmarshal(raw, &u)
	m := cmp.Or(u.Message, u.Edited)
	switch {
	case u.Tap != nil:
		return u.Tap.event(), nil
	case u.Reaction != nil:
		return u.Reaction.event(u.ID), nil
	case m == nil && err == nil:
		return channel.Event{Kind: channel.Unknown}, nil
	case m == nil || m.ID == 0 || m.Chat.ID == 0 || m.garbled && m.content().Unread == unnamedType:
		return channel.Event{Kind: channel.Malformed}, nil
	case m.MigrateTo != 0 || m.MigrateFrom != 0:
		old := channel.Address{Chat: number(cmp.Or(m.MigrateFrom, m.Chat.ID))}
		return channel.Event{Kind: channel.Moved, Address: old, MovedTo: number(cmp.Or(m.MigrateTo, m.Chat.ID))}, nil
	case m.isNotice():
		return channel.Event{Kind: channel.Ignored}, nil
	case u.Edited == nil:
		return m.event(), m
	case m.Location != nil || m.content().Text == "": // A live location moves every few seconds, and an edit changes only text.
		return channel.Event{Kind: channel.Ignored}, nil
	}
	e := m.event()
	e.Kind, e.Change = channel.Edited, number(u.ID)
	if m.EditDate != 0 { // Updates are numbered in order, which orders the edits of one second.
		e.Changed = time.Unix(m.EditDate, u.ID%int64(time.Second))
	}
	return e, m
}

func (m *message) event() channel.Event {
	own, quoted := m.content(), m.quote()
	e := channel.Event{
		Kind: channel.Said, Address: channel.Address{Chat: number(m.Chat.ID)}, Message: number(m.ID), Album: m.Album,
		User: number(m.From.ID), Author: m.author(), Bot: m.From.Bot, Group: m.Chat.Type != "private",
		Text: own.Text, Files: own.Files, Unread: own.Unread,
	}
	if m.Date != 0 { // Ids rise, so they order the messages of one second.
		e.Sent = time.Unix(m.Date, m.ID%int64(time.Second))
	}
	if m.Forward != nil {
		e.Text = channel.Join(" ", channel.Note(channel.Join(" from ", "forwarded", m.Forward.name())), e.Text)
	}
	switch source := m.repliedTo(); {
	case source != nil && slices.ContainsFunc(quoted.Files, chat.Attachment.IsAudio):
		e.Quoted = new(source.event())
	case quoted.Text != "":
		if source != nil && e.Group {
			quoted.Text = channel.Join(": ", source.author(), quoted.Text)
		}
		e.Text, e.Files = channel.Replying(quoted.Text, e.Text), append(e.Files, slices.DeleteFunc(quoted.Files, chat.Attachment.IsAudio)...)
	}
	if m.As != nil { // From is then a placeholder that claims to be a bot.
		e.User, e.Bot = number(m.As.ID), false
	}
	switch {
	case m.Direct.ID != 0: // Only one person and the channel's admins can write there.
		e.Thread, e.Group = directPrefix+number(m.Direct.ID), false
		e.Staff = m.As != nil || m.Direct.User.ID != 0 && m.Direct.User.ID != m.From.ID
	case m.InTopic: // Outside a forum a thread id only marks a chain of replies.
		e.Thread = number(m.Thread)
	}
	return e
}

func (m *message) author() string {
	if m.As != nil {
		return m.As.Title
	}
	return m.From.name()
}

// repliedTo returns the message in this chat that m replies to, unless that merely opened the topic.
func (m *message) repliedTo() *message {
	if m.ReplyTo == nil || m.InTopic && m.ReplyTo.ID == m.Thread {
		return nil
	}
	return m.ReplyTo
}

// quote returns what m replies to: the part that the sender selected, or else the whole. It includes the files.
func (m *message) quote() content {
	if m.ReplyStory != nil {
		return content{Text: m.ReplyStory.String()}
	}
	source := cmp.Or(m.External, m.repliedTo(), &message{})
	quoted := source.content()
	if quoted.Unread == unnamedType || source.isNotice() {
		quoted.Text = ""
	}
	selected := cmp.Or(marked(m.Quote.Text, m.Quote.Entities), source.choice(m.ReplyTask, m.ReplyOption))
	var from, attached string
	if name := source.Origin.name(); name != "" {
		from = "[from " + name + "]"
	}
	if len(quoted.Files) > 0 {
		attached = "[attached " + cmp.Or(quoted.Files[0].Type, "file") + "]"
	}
	quoted.Text = channel.Join(" ", from, attached, cmp.Or(selected, quoted.Text))
	return quoted
}

var (
	// mention also matches the bot's name after a command, and neither an email address nor a URL.
	mention = regexp.MustCompile(`(?:^/\w+|^|[^\w/])@(\w+)`)
	// bareCommand is meant for every bot in the group.
	bareCommand = regexp.MustCompile(`^/\w+(\s|$)`)
)

// addressees reports whether a message is meant for the bot, and whether for someone else. A reply to oneself is neither.
func (m *message) addressees(self user) (bot, others bool) {
	own := m.content()
	people := own.Mentioned
	for _, match := range mention.FindAllStringSubmatch(own.Text, -1) {
		people = append(people, user{Username: match[1]})
	}
	if to := m.repliedTo(); to != nil && to.From.ID != m.From.ID {
		people = append(people, to.From)
	}
	isBot := func(u user) bool { return u.ID == self.ID || strings.EqualFold(u.Username, self.Username) }
	bot = bareCommand.MatchString(own.Text) || slices.ContainsFunc(people, isBot)
	return bot, len(slices.DeleteFunc(people, isBot)) > 0
}

func number(n int64) string { return strconv.FormatInt(n, 10) }
