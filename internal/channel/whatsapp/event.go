package whatsapp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/channel"
)

// Each level is decoded separately, so that a malformed one spares the others.
type (
	notification struct{ Entry []json.RawMessage }
	entry        struct{ Changes []json.RawMessage }
	change       struct {
		Value struct {
			Metadata struct {
				Number string `json:"phone_number_id"`
			}
			Messages, Statuses []json.RawMessage
			Echoes             []json.RawMessage `json:"message_echoes"`
		}
		Field string
	}
)

type message struct {
	content
	ID, From, To string
	FromUser     string `json:"from_user_id"`
	ToUser       string `json:"to_user_id"`
	Group        string `json:"group_id"`
	Timestamp    json.Number
	Edit, Revoke struct {
		Original string `json:"original_message_id"`
		Message  content
	}
}

type content struct {
	Type                                   string
	Text                                   struct{ Body string }
	Image, Document, Video, Audio, Sticker *media
	Button                                 struct{ Text string }
	Interactive                            struct {
		Button struct{ Title string } `json:"button_reply"`
		List   struct{ Title string } `json:"list_reply"`
	}
	Location *struct {
		Latitude, Longitude float64
		Name                string
	}
}

type media struct {
	ID, Caption, Filename string
	Type                  string `json:"mime_type"`
}

type status struct {
	Status    string
	Recipient string `json:"recipient_id"`
	Errors    []apiError
}

func each[T any](raws []json.RawMessage, events func(T) []channel.Event) (all []channel.Event) {
	for _, raw := range raws {
		var value T
		if json.Unmarshal(raw, &value) != nil {
			all = append(all, channel.Event{Kind: channel.Malformed})
		} else {
			all = append(all, events(value)...)
		}
	}
	return all
}

// read returns a body's events sorted by time, since Meta promises no order.
func read(body []byte) []channel.Event {
	events := each([]json.RawMessage{body}, func(n notification) []channel.Event {
		return each(n.Entry, func(e entry) []channel.Event { return each(e.Changes, change.events) })
	})
	slices.SortStableFunc(events, func(a, b channel.Event) int { return a.Sent.Compare(b.Sent) })
	return events
}

func (c change) events() []channel.Event {
	number := c.Value.Metadata.Number
	var events []channel.Event
	switch c.Field {
	case "messages":
		events = slices.Concat(
			each(c.Value.Messages, func(m message) []channel.Event {
				return []channel.Event{m.event(number, cmp.Or(m.From, m.FromUser), false)}
			}),
			each(c.Value.Statuses, func(s status) []channel.Event { return []channel.Event{s.event(number)} }))
	case "smb_message_echoes": // Staff wrote in the WhatsApp Business app.
		events = each(c.Value.Echoes, func(m message) []channel.Event { return []channel.Event{m.event(number, cmp.Or(m.To, m.ToUser), true)} })
	}
	if len(events) == 0 {
		return []channel.Event{{Kind: channel.Unknown}}
	}
	return events
}

func (s status) event(number string) channel.Event {
	if s.Status != "failed" || len(s.Errors) == 0 {
		return channel.Event{Kind: channel.Ignored}
	}
	return channel.Event{Kind: channel.Bounced, Address: channel.Address{Chat: s.Recipient, Thread: number}, Text: s.Errors[0].String()}
}

// event converts a message. For a change, Sent is the change's time, at most two days late.
func (m message) event(number, person string, staff bool) channel.Event {
	seconds, _ := m.Timestamp.Int64()
	e := channel.Event{
		Kind: channel.Said, Address: channel.Address{Chat: person, Thread: number}, Message: m.ID, Sent: time.Unix(seconds, 0), User: person, Staff: staff,
	}
	switch {
	case number == "":
		e.Kind = channel.Malformed
	case m.Group != "": // An answer would go to its sender alone.
		e.Kind = channel.Unknown
	case m.Type == "reaction" || m.Type == "system":
		e.Kind = channel.Ignored
	case m.Type == "revoke":
		e.Kind, e.Message, e.Change = channel.Deleted, m.Revoke.Original, m.ID
	case m.Type == "edit":
		e.Kind, e.Message, e.Change = channel.Edited, m.Edit.Original, m.ID
		e.Text, e.Files = m.Edit.Message.read()
	default:
		if e.Text, e.Files = m.read(); e.Text == "" && len(e.Files) == 0 {
			e.Kind = channel.Unknown
		}
	}
	return e
}

func (c content) read() (text string, files []channel.File) {
	if m := cmp.Or(c.Image, c.Document, c.Video, c.Audio, c.Sticker); m != nil {
		return m.Caption, []channel.File{{ID: m.ID, Type: m.Type, Name: m.Filename}}
	}
	if at := c.Location; at != nil {
		return strings.TrimSpace(fmt.Sprintf("[location: %v, %v] %s", at.Latitude, at.Longitude, at.Name)), nil
	}
	return cmp.Or(c.Text.Body, c.Button.Text, c.Interactive.Button.Title, c.Interactive.List.Title), nil
}
