package chatwoot

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

// pending is the status in which a conversation is the bot's.
const pending = "pending"

// resolved is the status of one that staff are done with.
const resolved = "resolved"

type identified struct{ ID int64 }

type conversation struct {
	ID              int64
	Account         identified
	Status, Channel string
	// Updated is in seconds since 1970, with a fraction.
	Updated float64 `json:"updated_at"`
	Meta    struct{ Sender identified }
	// Messages has the last one, with fields that a message's own event lacks.
	Messages []lastMessage
	// Changes is what an event of the conversation itself is about, by attribute.
	Changes []map[string]change `json:"changed_attributes"`
}

type lastMessage struct {
	ID      int64
	Account int64 `json:"account_id"`
	Status  string
	Updated string `json:"updated_at"`
}

type change struct {
	Current any `json:"current_value"`
}

type message struct {
	ID           int64
	Type         string `json:"message_type"`
	Private      bool
	Status       string
	Created      string `json:"created_at"`
	Account      identified
	Conversation conversation
	Sender       struct{ Type, Name string }
	Additional   struct {
		Campaign any `json:"campaign_id"`
	} `json:"additional_attributes"`
	content
}

// read returns the one event of a webhook. A field of an unexpected shape is skipped, since each kind of inbox adds its own.
func read(body []byte, now time.Time) channel.Event {
	var head struct{ Event string }
	if json.Unmarshal(body, &head) != nil {
		return channel.Event{Kind: channel.Malformed}
	}
	switch head.Event {
	case "message_created", "message_updated":
		var m message
		_ = json.Unmarshal(body, &m)
		return m.event(head.Event == "message_updated", now)
	case "conversation_opened", "conversation_resolved", "conversation_status_changed", "conversation_updated":
		var c conversation
		_ = json.Unmarshal(body, &c)
		return c.event(head.Event != "conversation_updated", now)
	case "webwidget_triggered":
		return channel.Event{Kind: channel.Ignored}
	default:
		return channel.Event{Kind: channel.Unknown}
	}
}

// about returns what all events of a conversation have in common. It has no chat if an id is missing.
func (c conversation) about(account int64, now time.Time) (e channel.Event) {
	for _, m := range c.Messages {
		account = cmp.Or(account, m.Account)
	}
	if account > 0 && c.ID > 0 {
		e.Address = addressOf(account, c.ID, c.Channel)
	}
	if contact := c.Meta.Sender.ID; contact > 0 {
		e.User = strconv.FormatInt(contact, 10)
	}
	e.Custody = channel.Custody{Holder: channel.WithBot, At: now}
	if c.Updated > 0 {
		e.Custody.At = time.UnixMicro(int64(math.Round(c.Updated * 1e6)))
	}
	if c.Status != pending && c.Status != "" {
		e.Custody.Holder = channel.WithStaff
		e.Custody.Closed = c.Status == resolved
		e.Custody.Why = "the conversation is " + c.Status + " in Chatwoot"
	}
	return e
}

// event reads a change of the status or of the assignee. An assignee counts only as it changes, since a conversation keeps its own when it is given back to the bot.
func (c conversation) event(ofStatus bool, now time.Time) channel.Event {
	e := c.about(c.Account.ID, now)
	e.Kind = channel.Passed
	switch {
	case c.Status == "":
		e.Kind = channel.Malformed
	case ofStatus || c.sets("status"):
		e.Custody.Changed = true
	case c.sets("assignee_id"):
		e.Custody = claimed(e.Custody, "a member of staff was assigned")
	default:
		e.Kind = channel.Ignored
	}
	return e
}

func (c conversation) sets(attribute string) bool {
	return slices.ContainsFunc(c.Changes, func(changes map[string]change) bool { return changes[attribute].Current != nil })
}

// claimed is the custody once staff have stepped in. Chatwoot leaves such a conversation pending, where staff could not give it back.
func claimed(c channel.Custody, why string) channel.Custody {
	if c.Holder == channel.WithBot {
		c.Holder = channel.Claimed
		c.Why = why
	}
	return c
}

func (m message) event(updated bool, now time.Time) channel.Event {
	e := m.Conversation.about(m.Account.ID, now)
	e.Message = strconv.FormatInt(m.ID, 10)
	switch {
	case m.ID == 0 || m.Type == "":
		return channel.Event{Kind: channel.Malformed}
	case m.Private, m.Type != "incoming" && m.Type != "outgoing":
		return channel.Event{Kind: channel.Ignored}
	case m.Type == "incoming":
		e.Author = m.Sender.Name
		return m.spoken(e, updated)
	case updated && m.Sender.Type == "agent_bot" && m.failed():
		e.Kind = channel.Bounced
		e.Text = cmp.Or(m.Attributes.Error, "Chatwoot could not pass it on")
		return e
	case updated && m.ContentType == "input_select" && len(m.Attributes.Submitted) > 0:
		return m.tapped(e)
	case !m.isStaffs(), updated && !m.Attributes.Deleted:
		return channel.Event{Kind: channel.Ignored}
	}
	e.Staff = true
	e.Custody = claimed(e.Custody, "a member of staff replied")
	return m.spoken(e, updated)
}

// isStaffs reports whether a person sent an outgoing message, in Chatwoot or in the app of the service behind the inbox.
func (m message) isStaffs() bool {
	return (m.Sender.Type == "user" || m.Attributes.Echo) && m.Attributes.Rule == nil && m.Additional.Campaign == nil
}

// last returns the conversation's copy of the message, or zero if that is of a later one.
func (m message) last() lastMessage {
	if last := m.Conversation.Messages; len(last) > 0 && last[0].ID == m.ID {
		return last[0]
	}
	return lastMessage{}
}

func (m message) failed() bool {
	return m.Attributes.Error != "" || cmp.Or(m.Status, m.last().Status) == "failed"
}

// spoken reads a message that someone wrote. Chatwoot does not say what an update has changed, so it counts as an edit, which may change nothing.
func (m message) spoken(e channel.Event, updated bool) channel.Event {
	e.Kind = channel.Said
	e.Sent, _ = time.Parse(time.RFC3339, m.Created) // Zero is an unknown time.
	if m.Attributes.Deleted {
		e.Kind = channel.Deleted
		e.Change = "deleted"
		e.Custody = channel.Custody{}
		return e
	}
	e = m.fill(e)
	if updated && e.Text == "" { // Chatwoot has added to a file, as when it transcribes a voice note.
		return channel.Event{Kind: channel.Ignored}
	}
	if updated {
		e.Kind = channel.Edited
		e.Changed, _ = time.Parse(time.RFC3339, m.last().Updated)
		e.Change = digest(m.last().Updated + e.Text)
	}
	return e
}

// tapped reads a choice, which Chatwoot reports as an update of the message with the buttons. Each later update repeats it.
func (m message) tapped(e channel.Event) channel.Event {
	choice := m.Attributes.Submitted[0]
	e.Kind = channel.Said
	e.Message += "-" + digest(choice.Value)
	e.Text = cmp.Or(choice.Title, choice.Value)
	// The visitor's browser says what was chosen, so only what was offered passes for a button.
	if i := slices.IndexFunc(m.Attributes.Items, func(offered item) bool { return offered.Value == choice.Value }); i >= 0 {
		e.Button = choice.Value
		e.Text = m.Attributes.Items[i].Title
	}
	return e
}

func digest(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }
