package telegram

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/channel"
	"github.com/turngate/turngate/internal/kit/text"
)

// quoteBytes is how much of a quoted message goes into the prompt.
const quoteBytes = 2 << 10

type update struct {
	ID      int64    `json:"update_id"`
	Message *message `json:"message"`
	Edited  *message `json:"edited_message"`
}

type message struct {
	ID      int64 `json:"message_id"`
	Date    int64
	From    user
	Chat    chat
	As      *chat    `json:"sender_chat"`
	Thread  int64    `json:"message_thread_id"`
	Album   string   `json:"media_group_id"`
	InTopic bool     `json:"is_topic_message"`
	ReplyTo *message `json:"reply_to_message"`

	Text, Caption                 string
	Photo                         []file // from the smallest size to the largest
	Document, Video, Audio, Voice *file
	VideoNote                     *file `json:"video_note"`
	Sticker                       *struct{ Emoji string }
	Location                      *struct{ Latitude, Longitude float64 }
	Contact                       *struct {
		user
		Phone string `json:"phone_number"`
	}
}

type user struct {
	ID       int64
	Bot      bool   `json:"is_bot"`
	First    string `json:"first_name"`
	Last     string `json:"last_name"`
	Username string
}

func (u user) name() string { return strings.TrimSpace(u.First + " " + u.Last) }

type chat struct {
	ID          int64
	Type, Title string
}

type file struct {
	ID   string `json:"file_id"`
	Type string `json:"mime_type"`
	Name string `json:"file_name"`
}

func eventOf(raw []byte) (channel.Event, *message) {
	var u update
	if json.Unmarshal(raw, &u) != nil {
		return channel.Event{Kind: channel.Malformed}, nil
	}
	m := cmp.Or(u.Message, u.Edited)
	switch {
	case m == nil:
		return channel.Event{Kind: channel.Unknown}, nil
	case m.ID == 0 || m.Chat.ID == 0:
		return channel.Event{Kind: channel.Malformed}, nil
	case u.Edited != nil && m.Location != nil: // A live location moves every few seconds.
		return channel.Event{Kind: channel.Ignored}, nil
	case m.text() == "" && len(m.files()) == 0:
		return channel.Event{Kind: channel.Unknown}, nil
	}
	e := m.event()
	if u.Edited != nil {
		e.Kind, e.Change = channel.Edited, number(u.ID)
	}
	return e, m
}

func (m *message) event() channel.Event {
	e := channel.Event{
		Kind: channel.Said, Address: channel.Address{Chat: number(m.Chat.ID)}, Message: number(m.ID), Sent: time.Unix(m.Date, 0),
		User: number(m.From.ID), Author: m.From.name(), Bot: m.From.Bot, Group: m.Chat.Type != "private", Text: m.text(), Files: m.files(), Album: m.Album,
	}
	if quoted := m.quoted(); quoted != nil && quoted.text() != "" {
		e.Text = "[replying to: " + text.Line(quoted.text(), quoteBytes) + "] " + e.Text
	}
	if m.InTopic { // Outside a forum a thread id only marks a chain of replies.
		e.Thread = number(m.Thread)
	}
	if m.As != nil { // From is then a placeholder that claims to be a bot.
		e.User, e.Author, e.Bot = number(m.As.ID), m.As.Title, false
	}
	return e
}

func (m *message) text() string {
	switch {
	case m.Sticker != nil:
		return cmp.Or(m.Sticker.Emoji, "[sticker]")
	case m.Location != nil:
		return fmt.Sprintf("[location: %v, %v]", m.Location.Latitude, m.Location.Longitude)
	case m.Contact != nil:
		return fmt.Sprintf("[contact: %s, %s]", m.Contact.name(), m.Contact.Phone)
	}
	return cmp.Or(m.Text, m.Caption)
}

func (m *message) files() []channel.File {
	if len(m.Photo) > 0 {
		return []channel.File{{ID: m.Photo[len(m.Photo)-1].ID, Type: "image/jpeg"}}
	}
	if f := cmp.Or(m.Document, m.Video, m.Audio, m.Voice, m.VideoNote); f != nil {
		return []channel.File{channel.File(*f)}
	}
	return nil
}

var (
	mention = regexp.MustCompile(`@\w+`)
	// bareCommand is meant for every bot in the group.
	bareCommand = regexp.MustCompile(`^/\w+(\s|$)`)
)

func (m *message) addresses(self user) bool {
	for _, name := range mention.FindAllString(m.text(), -1) {
		if strings.EqualFold(name, "@"+self.Username) {
			return true
		}
	}
	return bareCommand.MatchString(m.text()) || m.quoted() != nil && m.quoted().From.ID == self.ID
}

// quoted returns the message that m replies to, unless that merely opened the topic.
func (m *message) quoted() *message {
	if m.ReplyTo == nil || m.InTopic && m.ReplyTo.ID == m.Thread {
		return nil
	}
	return m.ReplyTo
}

func number(n int64) string { return strconv.FormatInt(n, 10) }
