package channel

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

// origin is the metadata of a message from a channel. It holds no URL and no token.
type origin struct {
	Channel string   `json:"channel"`
	Account string   `json:"account,omitempty"` // the bot that it was sent to
	Chat    string   `json:"chat"`
	User    string   `json:"user,omitempty"`
	Bot     bool     `json:"bot,omitempty"`
	Files   []string `json:"files,omitempty"`  // the service's id of each attachment
	Quotes  string   `json:"quotes,omitempty"` // the id of the message that it replies to, if that was looked up
	// ReactsTo is the id of the bot's question, if the message stands for a 👍 on that.
	ReactsTo string `json:"reacts_to,omitempty"`
	// Renamed says that Chat is not the one in the conversation's id.
	Renamed bool `json:"renamed,omitempty"`
}

func originOf(metadata json.RawMessage) (from origin) {
	_ = json.Unmarshal(metadata, &from) // Another producer's metadata may not parse.
	return from
}

// write is an entry to store, which is a message or else a control, and its deduplication key.
type write struct {
	message *journal.Message
	control journal.Control
	once    string
	// ifKept leaves out an edit whose message the log lacks, since that may have been erased.
	ifKept bool
}

// allows reports whether any of an event's ids is listed. The chat in its conversation's id, home, is one of them.
func (p Policy) allows(e Event, home Address) bool {
	listed := func(id string) bool { return id != "" && slices.Contains(p.Allow, id) }
	return len(p.Allow) == 0 || listed(e.Chat) || listed(e.Lasting) || listed(e.User) || listed(home.Chat) || p.isStaff(e) && e.Group
}

// isStaff reports whether an event is a staff reply. Staff who address the bot count as users.
func (p Policy) isStaff(e Event) bool {
	return e.Staff || e.Group && !e.Addressed && slices.Contains(p.Staff, e.User)
}

// isContext reports whether an event is only overheard.
func (p Policy) isContext(e Event) bool {
	return !p.isStaff(e) && e.Group && !e.Addressed && (p.AddressedOnly || e.Bot)
}

// askingAnew returns the entries that replace an overheard message with one that needs an answer.
func askingAnew(m journal.Message) []write {
	m.Written = time.Time{} // It is asked now, however long ago it was first written.
	once := m.ID + ".addressed"
	return []write{{control: journal.Control{Kind: journal.Delete, ID: m.ID, Replaced: true}, once: once}, {message: &m, once: once}}
}

// noText stands for the words of an event that has none.
const noText = "[no text]"

// writes returns the entries to store for an event and its message, in order.
func (p Policy) writes(e Event, m journal.Message, now time.Time) []write {
	m.Pause = m.Staff && e.Custody.Holder == 0 // A custody brings its own pause, unless the reply comes too late for one.
	if e.Kind == Said {
		if m.Staff && m.Text == "" && len(m.Attachments) == 0 { // An empty message would be refused, and its pause with it.
			m.Text = noText
		}
		return []write{{message: &m, once: m.ID}}
	}
	change := write{control: journal.Control{Kind: journal.Edit, ID: m.ID, Text: cmp.Or(m.Text, noText), Edited: e.Changed}, once: m.ID + "." + e.Change}
	standIn := write{message: &m, once: m.ID}
	if e.Kind == Deleted {
		change.control = journal.Control{Kind: journal.Delete, ID: m.ID}
		standIn = write{control: change.control, once: m.ID}
	}
	// A change may arrive before its message, so store a stand-in under that id, and the original
	// becomes a duplicate. Skip this for an old id, which NATS may have forgotten.
	if now.Sub(e.Sent) < p.DedupeWindow/2 && (e.Kind == Deleted || m.Validate() == nil) {
		return []write{standIn, change}
	}
	return []write{change}
}

// overheard returns the entry that keeps a message as context, or none if it cannot be stored.
func (p Policy) overheard(service Traits, e Event, home Address) []write {
	m := p.message(service, e, home)
	m.Context, m.Staff = true, false
	if m.Validate() != nil {
		return nil
	}
	return []write{{message: &m, once: m.ID}}
}

// message converts an event. It shortens what is over a limit, since the sender cannot be told.
func (p Policy) message(service Traits, e Event, home Address) journal.Message {
	m := journal.Message{Message: chat.Message{ID: e.Message, Written: e.Sent, Staff: p.isStaff(e), Context: p.isContext(e), Button: e.Button}, FromService: true}
	if strings.TrimSpace(e.Text) != "" {
		m.Text = text.Clip(e.Text, limits.MessageText)
	}
	if e.Group {
		m.Author = text.Line(cmp.Or(e.Author, e.User), limits.Label)
	} else {
		m.Name = text.Line(e.Author, limits.Label)
	}
	from := origin{Channel: service.Name, Account: p.Bot, Chat: e.Chat, User: e.User, Bot: e.Bot, Quotes: e.Quotes, ReactsTo: e.Reaction.To, Renamed: e.Chat != home.Chat}
	for _, file := range e.Files[:min(len(e.Files), limits.Attachments)] {
		mediaType, _, _ := strings.Cut(file.Type, ";")
		attachment := chat.Attachment{Type: mediaType, Name: text.Line(file.Name, limits.Label)}
		if journal.ValidateAttachment(attachment) != nil {
			attachment.Type = "application/octet-stream"
		}
		m.Attachments = append(m.Attachments, attachment)
		from.Files = append(from.Files, file.ID)
	}
	if service.FileIDsAreURLs {
		m.Locations, from.Files = from.Files, nil
	}
	m.Metadata, _ = jsontext.Marshal(from) // No field can fail.
	return m
}
