package channel

import (
	"cmp"
	"context"
	"slices"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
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
	past, err := l.recent(ctx, key, limits.EntriesSearched, journal.Reaches(id))
	if turn, part := past.SentAs(id); turn != nil {
		return earlier{Event: Event{Kind: Said, Message: id, Text: l.wordsOf(turn.Outcome.Reply(key, turn.Seq), part), Own: true}}, err
	}
	if past.IsDeleted(id) {
		return earlier{Event: Event{Kind: Deleted}}, err
	}
	m := past.Newest(func(m *story.Message) bool { return m.ID == id })
	if m == nil {
		return earlier{}, err
	}
	return earlier{Event: l.eventOf(m), transcript: m.Transcript, overheard: m.Context}, err
}

// wordsOf returns what one part of a reply said.
func (l *Link) wordsOf(reply chat.Reply, part journal.Part) string {
	texts := l.cut(reply.Conversation, reply.Text, reply.Truncated, part.Rendered)
	if file, isFile := fileAt(reply.Extras, part, len(texts)); isFile {
		return Note("attached", file.Name)
	}
	if len(texts) > max(part.Index, 1) && !part.Template {
		return texts[part.Index].Plain
	}
	return reply.Text
}

// fileAt returns the file that a part of a reply stood for, given how many parts its text had.
func fileAt(reply chat.Extras, part journal.Part, texts int) (file chat.Attachment, isFile bool) {
	i := part.Index - texts
	if part.Template || i < 0 || i >= len(reply.Attachments) {
		return file, false
	}
	return named(reply.Attachments[i]), true
}

// recent returns the story of the entries that [journal.Log.Since] finds.
func (l *Link) recent(ctx context.Context, key names.Key, n int, isFirst func(journal.Entry) bool) (story.Story, error) {
	entries, err := l.log.Since(ctx, key, n, isFirst)
	return story.Of(entries), err
}

// sinceMessage returns a conversation's story from the newest message that is wanted, or else that of about its last n entries.
func (l *Link) sinceMessage(ctx context.Context, key names.Key, n int, wanted func(journal.Message) bool) (story.Story, error) {
	return l.recent(ctx, key, n, func(entry journal.Entry) bool {
		m, isMessage := entry.Body.(journal.Message)
		return isMessage && wanted(m)
	})
}

// eventOf is the inverse of [Policy.message].
func (l *Link) eventOf(m *story.Message) Event {
	from := originOf(m.Metadata)
	e := Event{Kind: Said, Message: m.ID, Sent: m.ServiceTime(), Changed: m.EditedAt, User: from.User, Author: m.Author, Text: m.Text, Bot: from.Bot, Quotes: from.Quotes, Addressed: m.NeedsAnswer()}
	ids := l.fileIDs(m.Message)
	for i, file := range m.Attachments[:min(len(m.Attachments), len(ids))] {
		file.ID = ids[i]
		e.Files = append(e.Files, file)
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
	reply.Files = slices.Concat(reply.Files, slices.DeleteFunc(q.Files, chat.Attachment.IsAudio))
	return reply
}
