package lean

import (
	"bytes"
	"unicode/utf8"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
)

// Document is the answer to a read or a write.
type Document struct {
	Path string `json:"path"`
	// PartialVersion stands in for Version if the caller has not seen all of the content.
	// Its other name keeps it from being taken for the base of a put by habit.
	Version        uint64 `json:"version,omitempty"`
	PartialVersion uint64 `json:"partial_version,omitempty"`
	Size           int    `json:"size"`
	// Type is the media type of content that is not text. IsImage says that a model can be shown it.
	Type    string `json:"type,omitempty"`
	IsImage bool   `json:"image,omitempty"`
	// Line is where Content begins, if that is only a part.
	Line       int     `json:"line,omitempty"`
	TotalLines int     `json:"total_lines,omitempty"`
	Content    *string `json:"content,omitempty"`
	Changes    string  `json:"changes,omitempty"`
	Replayed   bool    `json:"replayed,omitempty"`
	Next       Next    `json:"next,omitzero"`
	Note       string  `json:"note,omitempty"`
}

// Next is the fields to add to a request, in order to read on in the same text.
type Next struct {
	Version uint64 `json:"version,omitempty"`
	From    uint64 `json:"from,omitempty"`
	To      uint64 `json:"to,omitempty"`
	Position
}

const (
	notePart   = "This is only a part. Change it with edit or append: a put would drop the rest."
	noteReadOn = "To read on, send the fields of next."
)

func describe(doc gate.Document) Document {
	return Document{Path: doc.Path, Version: doc.Version, Size: len(doc.Content)}
}

// unseen returns the answer for a caller who does not have all of the content.
func (d Document) unseen(note string) Document {
	d.Version, d.PartialVersion, d.Note = 0, d.Version, note
	return d
}

func isText(content []byte) bool { return utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 }

// IsLong reports whether content is a text that no one read shows whole.
func IsLong(content []byte) bool {
	return isText(content) && len(capped(string(content))) < len(content)
}

// Read returns as much of a range as fits. Of binary content it only says what that is.
func Read(doc gate.Document, r Range) (Document, error) {
	if !isText(doc.Content) {
		return readBinary(doc, r)
	}
	text := string(doc.Content)
	e, err := excerptOf(text, r)
	d := describe(doc)
	d.Content = &e.text
	if err != nil || len(e.text) == len(text) {
		return d, err
	}
	d.Line, d.TotalLines = e.line, countLines(text)
	if e.next == (Position{}) {
		return d.unseen(notePart), nil
	}
	d.Next = Next{Version: doc.Version, Position: e.next}
	return d.unseen(notePart + " " + noteReadOn), nil
}

// Documents is the answer to a read of several.
type Documents struct {
	Documents []Document `json:"documents"`
	// Omitted counts the last paths, for which there was no room at all.
	Omitted int `json:"omitted,omitempty"`
}

// ReadAll shows each document whole while there is room, and only names the others.
func ReadAll(docs []gate.Document) Documents {
	short, long := make([]Document, len(docs)), make([]Document, len(docs))
	for i, doc := range docs {
		short[i], long[i] = bothForms(doc)
	}
	shown := share(short, long)
	return Documents{Documents: shown, Omitted: len(docs) - len(shown)}
}

func bothForms(doc gate.Document) (short, long Document) {
	long = describe(doc)
	short = long.unseen("Not shown. Get it at this version.")
	switch {
	case doc.Version == 0:
		long.Note = "It does not exist."
		return long, long
	case len(doc.Content) > limits.LeanAnswer || !isText(doc.Content):
		return short, short
	}
	long.Content = new(string(doc.Content))
	return short, long
}

// share lists as many documents as it can in their smaller form, and spends the room that is left on their long ones.
func share(short, long []Document) []Document {
	for i := range short {
		if sizeOf(long[i]) < sizeOf(short[i]) {
			short[i] = long[i]
		}
	}
	shown, room := Fitting(short), limits.LeanAnswer
	for _, d := range shown {
		room -= sizeOf(d)
	}
	for i := range shown {
		if more := sizeOf(long[i]) - sizeOf(shown[i]); more <= room {
			shown[i], room = long[i], room-more
		}
	}
	return shown
}

// Difference is a part of a diff.
type Difference struct {
	gate.Difference
	Next Next   `json:"next,omitzero"`
	Note string `json:"note,omitempty"`
}

// Diff returns as much of a diff as fits, from a position in it.
func Diff(whole gate.Difference, from Position) (Difference, error) {
	e, err := excerptOf(whole.Diff, Range{Position: from})
	d := Difference{Difference: whole}
	d.Diff = e.text
	if e.next != (Position{}) {
		d.Next, d.Note = Next{From: whole.From, To: whole.To, Position: e.next}, noteReadOn
	}
	return d, err
}
