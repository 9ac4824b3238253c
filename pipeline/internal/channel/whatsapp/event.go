package whatsapp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

// Each level is decoded separately, so that a malformed part does not lose the others.
type (
	notification struct{ Entry []json.RawMessage }
	entry        struct{ Changes []json.RawMessage }
	change       struct {
		Field string
		Value value
	}
	value struct {
		Metadata struct {
			Number string `json:"phone_number_id"`
		}
		Contacts           []person
		Messages, Statuses []json.RawMessage
		Echoes             []json.RawMessage `json:"message_echoes"`
		NewIDs             []json.RawMessage `json:"user_id_update"`
	}
)

// person is a customer. Either id may be missing.
type person struct {
	Phone   string `json:"wa_id"`
	UserID  string `json:"user_id"`
	Profile struct{ Name string }
}

type message struct {
	content
	ID, From, To string
	FromUser     string `json:"from_user_id"`
	ToUser       string `json:"to_user_id"`
	Group        string `json:"group_id"`
	Timestamp    scalar
	Reaction     reaction
	Edit, Revoke struct {
		Original string `json:"original_message_id"`
		Message  content
	}
	System struct {
		person         // the new ids
		Type, Body     string
		NewPhone       string `json:"new_wa_id"`
		PreviousPhone  string `json:"customer"`
		PreviousUserID string `json:"previous_user_id"`
	}
}

type status struct {
	ID, Status    string
	Recipient     string `json:"recipient_id"`
	RecipientUser string `json:"recipient_user_id"`
	Errors        []apiError
}

type idUpdate struct {
	Phone     string                             `json:"wa_id"`
	UserID    struct{ Previous, Current string } `json:"user_id"`
	Timestamp scalar
}

// scalar is a number, which Meta sends with or without quotes.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	var number json.Number
	_ = json.Unmarshal(data, &number) // Anything else counts as missing.
	*s = scalar(number)
	return nil
}

func (s scalar) time() time.Time {
	seconds, _ := strconv.ParseInt(string(s), 10, 64)
	if seconds <= 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0)
}

// each converts JSON objects to events. A field of an unexpected shape is skipped, and the rest is kept.
func each[T any](raws []json.RawMessage, events func(T) []channel.Event) (all []channel.Event) {
	for _, raw := range raws {
		var object T
		garbled := json.Unmarshal(raw, &object) != nil
		found := events(object)
		if garbled && (len(found) == 0 || !bytes.HasPrefix(raw, []byte("{"))) {
			found = []channel.Event{{Kind: channel.Malformed}}
		}
		all = append(all, found...)
	}
	return all
}

// read returns a body's events sorted by time, since Meta promises no order.
func read(body []byte) []channel.Event {
	events := each([]json.RawMessage{bytes.TrimSpace(body)}, func(n notification) []channel.Event {
		return each(n.Entry, func(e entry) []channel.Event { return each(e.Changes, change.events) })
	})
	slices.SortStableFunc(events, func(a, b channel.Event) int { return a.Sent.Compare(b.Sent) })
	return events
}

func (c change) events() []channel.Event {
	v := c.Value
	var events []channel.Event
	switch c.Field {
	case "messages":
		events = slices.Concat(each(v.Messages, v.received), each(v.Statuses, v.reported))
	case "smb_message_echoes":
		events = each(v.Echoes, v.echoed)
	case "user_id_update":
		events = each(v.NewIDs, v.renamed)
	}
	if len(events) == 0 {
		return []channel.Event{{Kind: channel.Unknown}}
	}
	return events
}

// about starts an event about a person. The list of contacts supplies an id that is missing.
func (v value) about(kind channel.Kind, phone, userID string) channel.Event {
	var contact person
	if i := slices.IndexFunc(v.Contacts, func(p person) bool { return phone != "" && p.Phone == phone || userID != "" && p.UserID == userID }); i >= 0 {
		contact = v.Contacts[i]
	} else if phone == "" && userID == "" && len(v.Contacts) == 1 {
		contact = v.Contacts[0]
	}
	lasting := cmp.Or(userID, contact.UserID)
	chat := cmp.Or(phone, contact.Phone, lasting)
	return channel.Event{Kind: kind, Address: channel.Address{Chat: chat, Account: v.Metadata.Number}, Lasting: lasting, User: chat, Author: contact.Profile.Name}
}

func (v value) received(m message) []channel.Event {
	return []channel.Event{m.complete(v.about(channel.Said, m.From, m.FromUser))}
}

// echoed converts what staff wrote in the WhatsApp Business app.
func (v value) echoed(m message) []channel.Event {
	e := v.about(channel.Said, m.To, m.ToUser)
	e.Staff, e.Author = true, ""
	return []channel.Event{m.complete(e)}
}

func (v value) reported(s status) []channel.Event {
	if s.Status != "failed" {
		return []channel.Event{{Kind: channel.Ignored}}
	}
	e := v.about(channel.Bounced, s.Recipient, s.RecipientUser)
	e.Message, e.Text = s.ID, "WhatsApp gave no reason"
	if len(s.Errors) > 0 {
		e.Text, e.Cause = s.Errors[0].String(), causes[s.Errors[0].Code]
	}
	return []channel.Event{e}
}

func (v value) renamed(u idUpdate) []channel.Event {
	e := channel.Event{Address: channel.Address{Account: v.Metadata.Number}, Sent: u.Timestamp.time()}
	return []channel.Event{moved(e, person{Phone: u.Phone, UserID: u.UserID.Previous}, u.UserID.Current)}
}

// complete adds a message to an event. For a change, Sent is the change's time, at most two days late.
func (m message) complete(e channel.Event) channel.Event {
	e.Message, e.Sent = m.ID, m.Timestamp.time()
	switch {
	case e.Account == "":
		e.Kind = channel.Malformed
	case m.Group != "": // An answer would go to its sender alone.
		e.Kind = channel.Unknown
	case m.Type == "system":
		return m.notice(e)
	case m.Reaction.To != "":
		e.Kind, e.Reaction = channel.Reacted, m.Reaction.read()
	case slices.Contains(ignoredTypes, m.typeName()):
		e.Kind = channel.Ignored
	case m.Type == "revoke":
		e.Kind, e.Message, e.Change = channel.Deleted, m.Revoke.Original, m.ID
	case m.Type == "edit":
		e.Kind, e.Message, e.Change = channel.Edited, m.Edit.Original, m.ID
		e.Changed = e.Sent
		return m.Edit.Message.addTo(e)
	default:
		return m.addTo(e)
	}
	return e
}

// previousInBody finds the old user id in a notice that has no field for it.
var previousInBody = regexp.MustCompile(`changed from ([A-Z]{2}\.\S+) to \S+$`)

// notice converts a system message. Only a new number or user id matters.
func (m message) notice(e channel.Event) channel.Event {
	s := m.System
	if !strings.HasSuffix(s.Type, "changed_number") && s.Type != "user_changed_user_id" {
		return channel.Event{Kind: channel.Ignored}
	}
	old := person{Phone: cmp.Or(s.PreviousPhone, m.From), UserID: s.PreviousUserID}
	if match := previousInBody.FindStringSubmatch(s.Body); match != nil {
		old.UserID = cmp.Or(old.UserID, match[1])
	}
	if e.Lasting != s.UserID {
		old.UserID = cmp.Or(old.UserID, e.Lasting)
	}
	return moved(e, old, cmp.Or(s.UserID, s.Phone, s.NewPhone))
}

// moved returns the event that says that a person has a new id, at the business's number and the time of e.
func moved(e channel.Event, old person, newID string) channel.Event {
	chat := cmp.Or(old.Phone, old.UserID)
	if chat == "" || newID == "" {
		return channel.Event{Kind: channel.Ignored}
	}
	return channel.Event{Kind: channel.Moved, Address: channel.Address{Chat: chat, Account: e.Account}, Lasting: old.UserID, MovedTo: newID, Sent: e.Sent}
}
