package channel

import (
	"cmp"
	"context"
	"slices"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// earlier is a message that an event names by the service's id, as the log has it. Its zero value is one that is not there.
type earlier struct {
	// Event is the message as it now reads. Its Kind is Said, or Deleted.
	Event
	// transcript is what its audio says, if that is known.
	transcript string
	// overheard says that it is a person's, and was stored as context.
	overheard bool
}

// outdates reports whether the message has a newer edit than one that the service has delivered late.
func (q earlier) outdates(edit Event) bool {
	return !edit.Changed.IsZero() && edit.Changed.Before(q.Changed)
}

// lookUp finds a person's message, or a part of the bot's reply, among a conversation's latest entries.
func (l *Link) lookUp(ctx context.Context, key names.Key, id string) (earlier, error) {
	entries, err := l.since(ctx, key, id)
	if outcome, part, sent := sentAs(entries, id); sent {
		reply := outcome.Body.(journal.Outcome)
		said := reply.Text
		if reply.Notice != nil {
			said = reply.Notice.Text
		}
		texts := l.cut(said, reply.Truncated, part.Rendered)
		if file, isFile := fileAt(reply, part, len(texts)); isFile {
			said = Note("attached", file.Name)
		} else if len(texts) > max(part.Index, 1) && !part.Template {
			said = texts[part.Index].Plain
		}
		return earlier{Event: Event{Kind: Said, Message: id, Text: said, Own: true}}, err
	}
	return writtenAs(entries, id), err
}

// fileAt returns the file that a part of a reply stood for, given how many parts its text had.
func fileAt(reply journal.Outcome, part journal.Part, texts int) (file chat.Attachment, isFile bool) {
	i := part.Index - texts
	if part.Template || i < 0 || i >= len(reply.Attachments) {
		return file, false
	}
	return named(reply.Attachments[i]), true
}

// since returns a conversation's entries, at least from the message with that id, or from the outcome that was sent under it.
func (l *Link) since(ctx context.Context, key names.Key, id string) ([]journal.Entry, error) {
	var reply uint64
	return l.log.Since(ctx, key, limits.EntriesSearched, func(entry journal.Entry) bool {
		if receipt, _, found := partOf(entry, id); found {
			reply = max(reply, receipt.Reply)
		}
		m, isMessage := entry.Body.(journal.Message)
		return isMessage && m.ID == id || entry.Seq <= reply
	})
}

// sentAs returns the newest outcome, and the part of it, that a service gave an id.
func sentAs(entries []journal.Entry, id string) (outcome journal.Entry, part journal.Part, sent bool) {
	var reply uint64
	for _, entry := range slices.Backward(entries) {
		if receipt, its, found := partOf(entry, id); found && receipt.Reply > reply {
			reply, part = receipt.Reply, its
		}
		if _, isOutcome := entry.Body.(journal.Outcome); isOutcome && entry.Seq == reply {
			return entry, part, true
		}
	}
	return journal.Entry{}, journal.Part{}, false
}

func partOf(entry journal.Entry, id string) (receipt journal.Receipt, part journal.Part, found bool) {
	receipt, _ = entry.Body.(journal.Receipt)
	for _, part := range receipt.Parts {
		if part.Message == id {
			return receipt, part, true
		}
	}
	return receipt, journal.Part{}, false
}

// writtenAs returns the person's message with an id, after what later entries have done to it.
func writtenAs(entries []journal.Entry, id string) (found earlier) {
	var seq uint64
	for _, entry := range entries {
		switch body := entry.Body.(type) {
		case journal.Message:
			if body.ID == id {
				found, seq = earlier{Event: eventOf(body), overheard: body.Context}, entry.Seq
			}
		case journal.Transcript:
			if body.Message == seq {
				found.transcript = body.Text
			}
		case journal.Control:
			switch {
			case body.ID != id || seq == 0:
			case body.Kind == journal.Edit:
				found.Text, found.Changed = body.Text, body.Edited
			case body.Text != addressedAnew:
				found, seq = earlier{Event: Event{Kind: Deleted}}, 0
			}
		}
	}
	return found
}

// eventOf is the inverse of [Policy.message].
func eventOf(m journal.Message) Event {
	from := originOf(m.Metadata)
	e := Event{Kind: Said, Message: m.ID, Sent: m.Written, User: from.User, Author: m.Author, Text: m.Text, Bot: from.Bot, Quotes: from.Quotes, Addressed: m.NeedsAnswer()}
	for i, a := range m.Attachments[:min(len(m.Attachments), len(from.Files))] {
		e.Files = append(e.Files, File{ID: from.Files[i], Type: a.Type, Name: a.Name})
	}
	return e
}

// quotedIn returns a reply to the message, with the message's words before its own, and with
// its files. Audio stays out, since its transcript would pass for the replier's words.
func (q earlier) quotedIn(reply Event) Event {
	var words []string
	for _, file := range q.Files {
		words = append(words, "[attached "+file.Type+"]")
	}
	quoted := Join(" ", append(words, q.transcript, q.Text)...)
	if reply.Group {
		quoted = Join(": ", q.Author, quoted)
	}
	reply.Text = Replying(cmp.Or(quoted, "[a message that is not on record]"), reply.Text)
	reply.Files = slices.Concat(reply.Files, slices.DeleteFunc(q.Files, File.IsAudio))
	return reply
}
