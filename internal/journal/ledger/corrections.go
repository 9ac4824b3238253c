package ledger

import (
	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
)

// Corrections applies edits and deletes to the entries before them, for whoever shows a log. The log itself
// keeps what was first written. Note the entries up to the log's end, and then Correct those that are to be shown.
// The zero value has noted nothing.
type Corrections struct {
	byID map[string]*wording
	// bySeq has the messages, their transcripts, and their edits and deletes.
	bySeq   map[uint64]*wording
	changed bool
	erased  uint64
}

// wording is what has become of the messages with one id. A retry stores a message a second time, and a control changes both.
type wording struct {
	text    string
	edit    uint64 // the entry that the text is from, or 0
	deleted bool
	asks    bool
	context bool
}

// Correction says what has become of the message that an entry belongs to.
type Correction struct {
	Deleted bool
	// Edited says that a later entry has replaced this one's text.
	Edited bool
	// Asks says that a message with that id asks for a reply, and Context that one is context or staff's.
	// Both are set if two messages share the id, and neither if none was noted.
	Asks, Context bool
}

// Note takes the conversation's next entry.
func (c *Corrections) Note(entry journal.Entry) {
	if c.byID == nil {
		c.byID, c.bySeq = map[string]*wording{}, map[uint64]*wording{}
	}
	switch body := entry.Body.(type) {
	case journal.Message:
		c.noteMessage(entry.Seq, body)
	case journal.Transcript:
		c.bySeq[entry.Seq] = c.bySeq[body.Message]
	case journal.Control:
		c.noteControl(entry.Seq, body)
	}
}

func (c *Corrections) noteMessage(seq uint64, m journal.Message) {
	if earlier := c.byID[m.ID]; earlier != nil && earlier.deleted {
		delete(c.byID, m.ID) // A delete does not reach a later message with the same id.
	}
	w := c.link(seq, m.ID)
	w.asks = w.asks || m.NeedsAnswer()
	w.context = w.context || !m.NeedsAnswer()
}

func (c *Corrections) noteControl(seq uint64, control journal.Control) {
	if control.Erases() {
		c.erased = seq
	}
	if control.Kind != journal.Edit && control.Kind != journal.Delete {
		return
	}
	c.changed = true
	w := c.link(seq, control.ID)
	w.text, w.edit = control.Text, seq
	w.deleted = w.deleted || control.Kind == journal.Delete
}

// link records that the entry at seq belongs to the message with that id.
func (c *Corrections) link(seq uint64, id string) *wording {
	if c.byID[id] == nil {
		c.byID[id] = &wording{}
	}
	c.bySeq[seq] = c.byID[id]
	return c.byID[id]
}

// Any reports whether an edit or a delete has been noted.
func (c *Corrections) Any() bool { return c.changed }

// Erased returns the entry with which the latest erase began, or 0. The log has that only until the erase has finished.
func (c *Corrections) Erased() uint64 { return c.erased }

// Of returns the correction of the entry at seq.
func (c *Corrections) Of(seq uint64) Correction {
	w := c.bySeq[seq]
	if w == nil {
		return Correction{}
	}
	return Correction{Deleted: w.deleted, Edited: !w.deleted && w.edit > seq, Asks: w.asks, Context: w.context}
}

// Correct returns an entry as it now reads. A deleted message keeps only its id and who sent it, and its transcript and
// its edits lose their text. An edited message has its latest text, and its earlier edits have none.
func (c *Corrections) Correct(entry journal.Entry) journal.Entry {
	correction := c.Of(entry.Seq)
	switch body := entry.Body.(type) {
	case journal.Message:
		if correction.Deleted {
			body = journal.Message{Message: chat.Message{ID: body.ID, Author: body.Author, Context: body.Context, Staff: body.Staff}, Retry: body.Retry}
		}
		if correction.Edited {
			body.Text = c.bySeq[entry.Seq].text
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
