package channel

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

// origin is the metadata of a message from a channel. It holds no URL and no token.
type origin struct {
	Channel string   `json:"channel"`
	Chat    string   `json:"chat"`
	User    string   `json:"user,omitempty"`
	Bot     bool     `json:"bot,omitempty"`
	Files   []string `json:"files,omitempty"` // the service's id of each attachment
}

// write is an entry to store: a message, or else a control and its deduplication key.
type write struct {
	message *journal.Message
	control journal.Control
	once    string
}

func (p Policy) allows(e Event) bool {
	return len(p.Allow) == 0 || slices.Contains(p.Allow, e.Chat) || e.User != "" && slices.Contains(p.Allow, e.User) || p.isStaff(e) && e.Group
}

// isStaff reports whether an event is a staff reply. Staff who address the bot count as users.
func (p Policy) isStaff(e Event) bool {
	return e.Staff || e.Group && !e.Addressed && slices.Contains(p.Staff, e.User)
}

// writes returns the entries to store for an event, in order.
func (p Policy) writes(channel string, e Event, now time.Time) []write {
	m := p.message(channel, e)
	if e.Kind == Said {
		if m.Staff { // The pause comes first, so that no commit gets in between.
			pause := journal.Control{Kind: journal.PauseControl, For: p.StaffPause.String(), Text: "a member of staff replied"}
			return []write{{control: pause, once: m.ID}, {message: &m}}
		}
		return []write{{message: &m}}
	}
	change := write{control: journal.Control{Kind: journal.Edit, ID: m.ID, Text: cmp.Or(m.Text, "[no text]")}, once: m.ID + "." + e.Change}
	if e.Kind == Deleted {
		change.control, m = journal.Control{Kind: journal.Delete, ID: m.ID}, journal.Message{ID: m.ID, Text: "[deleted]", Context: true}
	}
	// A change may arrive before its message, so store one under that id, and the original
	// becomes a duplicate. Skip this for an old id, which NATS may have forgotten.
	if now.Sub(e.Sent) < p.DedupeWindow/2 && m.Validate() == nil {
		return []write{{message: &m}, change}
	}
	return []write{change}
}

// message converts an event. It shortens what is over a limit, since the sender cannot be told.
func (p Policy) message(channel string, e Event) journal.Message {
	m := journal.Message{ID: e.Message, Staff: p.isStaff(e)}
	if strings.TrimSpace(e.Text) != "" {
		m.Text = text.Clip(e.Text, limits.MessageText)
	}
	m.Context = !m.Staff && e.Group && !e.Addressed && (p.AddressedOnly || e.Bot)
	if e.Group {
		m.Author = text.Line(cmp.Or(e.Author, e.User), limits.Label)
	}
	from := origin{Channel: channel, Chat: e.Chat, User: e.User, Bot: e.Bot}
	for _, file := range e.Files[:min(len(e.Files), limits.Attachments)] {
		mediaType, _, _ := strings.Cut(file.Type, ";")
		attachment := journal.Attachment{Type: mediaType, Name: text.Line(file.Name, limits.Label)}
		if attachment.Validate() != nil {
			attachment.Type = "application/octet-stream"
		}
		m.Attachments, from.Files = append(m.Attachments, attachment), append(from.Files, file.ID)
	}
	m.Metadata, _ = jsontext.Marshal(from) // It has only strings.
	return m
}
