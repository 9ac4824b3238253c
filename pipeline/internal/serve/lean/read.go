package lean

import (
	"bytes"
	"unicode/utf8"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
)

const (
	notePart   = "This is only a part. Change it with edit or append: a put would drop the rest."
	noteReadOn = "To read on, send the fields of next."
)

func describe(doc gate.Document) api.LeanDocument {
	return api.LeanDocument{Path: doc.Path, Version: doc.Version, Size: len(doc.Content)}
}

// unseen returns the answer for a caller who does not have all of the content.
func unseen(d api.LeanDocument, note string) api.LeanDocument {
	d.Version, d.PartialVersion, d.Note = 0, d.Version, note
	return d
}

func isText(content []byte) bool { return utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 }

// IsLong reports whether content is a text that no one read shows whole.
func IsLong(content []byte) bool {
	return isText(content) && len(capped(string(content))) < len(content)
}

// Read returns as much of a range as fits. Of binary content it only says what that is.
func Read(doc gate.Document, r api.Range) (api.LeanDocument, error) {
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
	if e.next == (api.Position{}) {
		return unseen(d, notePart), nil
	}
	d.Next = api.Next{Version: doc.Version, Position: e.next}
	return unseen(d, notePart+" "+noteReadOn), nil
}

// ReadAll shows each document whole while there is room, and only names the others.
func ReadAll(docs []gate.Document) api.LeanDocuments {
	short, long := make([]api.LeanDocument, len(docs)), make([]api.LeanDocument, len(docs))
	for i, doc := range docs {
		short[i], long[i] = bothForms(doc)
	}
	shown := share(short, long)
	return api.LeanDocuments{Documents: shown, Omitted: len(docs) - len(shown)}
}

func bothForms(doc gate.Document) (short, long api.LeanDocument) {
	long = describe(doc)
	short = unseen(long, "Not shown. Get it at this version.")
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
func share(short, long []api.LeanDocument) []api.LeanDocument {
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

// Diff returns as much of a diff as fits, from a position in it.
func Diff(whole gate.Difference, from api.Position) (api.LeanDifference, error) {
	e, err := excerptOf(whole.Diff, api.Range{Position: from})
	d := api.LeanDifference{Difference: whole}
	d.Diff = e.text
	if e.next != (api.Position{}) {
		d.Next, d.Note = api.Next{From: whole.From, To: whole.To, Position: e.next}, noteReadOn
	}
	return d, err
}
