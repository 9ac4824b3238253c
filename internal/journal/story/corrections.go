package story

import (
	"cmp"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
)

// Corrections applies edits, deletes, dismissals and an erase to the entries before them. Note the entries
// up to the log's end, and then ask about those that are to be shown. The zero value has noted nothing.
type Corrections struct {
	// Changed is the latest edit or delete, or 0.
	Changed uint64
	// Erased is the entry with which the latest erase began, or 0. The log has that only until the erase has finished.
	Erased uint64

	byID      map[string]*wording
	audio     map[uint64]string // the ids of the messages that may get a transcript
	dismissed map[uint64]bool   // the outcomes whose failures were dismissed
}

// wording is what has become of the messages with one id. A retry stores a message a second time, and a control changes both.
type wording struct {
	from     uint64   // the first entry that it holds for
	earlier  *wording // that of a deleted message whose id has been used again
	edit     journal.Control
	editSeq  uint64
	deleted  bool
	replaced bool // it counts as deleted once its successor is stored
	asks     bool
	context  bool
}

// Correction says what has become of the message that an entry belongs to.
type Correction struct {
	Deleted bool
	// Edited says that a later entry has replaced this one's text. EditedAt is when, if a chat service has said so.
	Edited   bool
	EditedAt time.Time
	// Asks says that a message with that id asks for a reply, and Hidden that one is context or staff's.
	// Both are set if two messages share the id, and neither if none was noted.
	Asks, Hidden bool

	text string
}

// Note takes the conversation's next entry.
func (c *Corrections) Note(entry journal.Entry) {
	if c.byID == nil {
		c.byID, c.audio = map[string]*wording{}, map[uint64]string{}
	}
	switch body := entry.Body.(type) {
	case journal.Message:
		c.noteMessage(entry.Seq, body)
	case journal.Control:
		c.noteControl(entry.Seq, body)
	}
}

func (c *Corrections) noteMessage(seq uint64, m journal.Message) {
	w := c.current(m.ID)
	if w.deleted || w.replaced { // A delete does not reach a later message with the same id.
		w.deleted = true
		w = &wording{from: seq, earlier: w}
		c.byID[m.ID] = w
	}
	w.asks = w.asks || m.NeedsAnswer()
	w.context = w.context || !m.NeedsAnswer()
	if len(m.Attachments) > 0 {
		c.audio[seq] = m.ID
	}
}

func (c *Corrections) noteControl(seq uint64, control journal.Control) {
	switch {
	case control.Erases():
		c.Erased = seq
	case control.Kind == journal.Dismiss && control.Failure > 0:
		if c.dismissed == nil {
			c.dismissed = map[uint64]bool{}
		}
		c.dismissed[control.Failure] = true
	case control.Kind == journal.Edit:
		w := c.current(control.ID)
		w.edit, w.editSeq = control, seq
		c.Changed = seq
	case control.Kind == journal.Delete:
		w := c.current(control.ID)
		w.replaced = control.Replaced
		w.deleted = w.deleted || !control.Replaced
		c.Changed = seq
	}
}

func (c *Corrections) current(id string) *wording {
	if c.byID[id] == nil {
		c.byID[id] = &wording{}
	}
	return c.byID[id]
}

// Of returns the correction of a message, or of the message that a transcript, an edit or a delete belongs to.
func (c *Corrections) Of(entry journal.Entry) Correction {
	switch body := entry.Body.(type) {
	case journal.Message:
		return c.at(body.ID, entry.Seq)
	case journal.Transcript:
		return c.at(c.audio[body.Message], body.Message)
	case journal.Control:
		return c.at(body.ID, entry.Seq)
	}
	return Correction{}
}

// at returns the correction of the message that an id stood for at seq.
func (c *Corrections) at(id string, seq uint64) Correction {
	w := c.byID[id]
	for w != nil && w.from > seq {
		w = w.earlier
	}
	if w == nil {
		return Correction{}
	}
	correction := Correction{Deleted: w.deleted, Asks: w.asks, Hidden: w.context}
	if !w.deleted && w.editSeq > seq {
		correction.Edited, correction.EditedAt, correction.text = true, w.edit.Edited, w.edit.Text
	}
	return correction
}

// Correct returns an entry as it now reads. A deleted message keeps only its id, its role and its pause, and its transcript and
// its edits lose their text. An edited message has its latest text, and its earlier edits have none.
func (c *Corrections) Correct(entry journal.Entry) journal.Entry {
	correction := c.Of(entry)
	switch body := entry.Body.(type) {
	case journal.Message:
		if correction.Deleted {
			kept := chat.Message{ID: body.ID, Context: body.Context, Staff: body.Staff, Pause: body.Pause}
			body = journal.Message{Message: kept, Retry: body.Retry, PauseFor: body.PauseFor}
		}
		if correction.Edited {
			body.Text = correction.text
		}
		entry.Body = body
	case journal.Transcript:
		if correction.Deleted { // An edit replaces the text beside the audio, and not the audio.
			entry.Body = journal.Transcript{Message: body.Message}
		}
	case journal.Control:
		if correction.Deleted || correction.Edited {
			entry.Body = journal.Control{Kind: body.Kind, ID: body.ID}
		}
	}
	return entry
}

// Forgotten reports whether an entry must not be passed on: it has the words of a deleted message, or tells of what an erase has begun on.
func (c *Corrections) Forgotten(entry journal.Entry) bool {
	about := cmp.Or(replyOf(entry.Body), FirstNeeded(entry))
	switch body := entry.Body.(type) {
	case journal.Outcome:
		about = body.Through
		if len(body.Covers) > 0 {
			about = body.Covers[0]
		}
	case journal.Control:
		if body.Kind == journal.Delete {
			return about < c.Erased
		}
	}
	return about < c.Erased || c.Of(entry).Deleted
}

// FirstNeeded returns the entry from which corrections must be noted to know those of this one. For a transcript that is its message.
func FirstNeeded(entry journal.Entry) uint64 {
	if t, isTranscript := entry.Body.(journal.Transcript); isTranscript && t.Message > 0 {
		return min(t.Message, entry.Seq)
	}
	return entry.Seq
}
