package lean

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"net/http"
	"strings"

	"golang.org/x/image/webp"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

const (
	notePart   = "This is only a part. Change it with edit or append: a put would drop the rest."
	noteReadOn = "To read on, send the fields of next."
)

func describe(doc gate.Document) api.LeanDocument {
	return api.LeanDocument{Path: doc.Path, Version: doc.Version, Size: len(doc.Content), Staleness: staleness(doc.Entry)}
}

// unseen returns the answer for a caller who does not have all of the content.
func unseen(d api.LeanDocument, note string) api.LeanDocument {
	d.Version, d.PartialVersion, d.Note = 0, d.Version, note
	return d
}

// IsLong reports whether content is a text that no one read shows whole.
func IsLong(content []byte) bool {
	return text.Valid(string(content)) && len(capped(string(content))) < len(content)
}

// Read returns as much of a range as fits. Of binary content it only says what that is.
func Read(doc gate.Document, r api.Range) (api.LeanDocument, error) {
	whole := string(doc.Content)
	if !text.Valid(whole) {
		return readBinary(doc, r)
	}
	e, err := excerptOf(whole, r)
	d := describe(doc)
	d.Content = &e.text
	if err != nil || len(e.text) == len(whole) {
		return d, err
	}
	d.Line, d.TotalLines = e.line, countLines(whole)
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
	case len(doc.Content) > limits.LeanAnswer || !text.Valid(string(doc.Content)):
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

// readBinary describes content without sending it, since base64 means nothing to a model.
func readBinary(doc gate.Document, r api.Range) (api.LeanDocument, error) {
	d := describe(doc)
	if d.Type = http.DetectContentType(doc.Content); strings.HasPrefix(d.Type, "text/") {
		d.Type = "application/octet-stream"
	}
	if r != (api.Range{}) {
		return d, fmt.Errorf("%w: %s is not UTF-8 text, so it has no lines; read it without a range", gate.ErrInvalid, doc.Path)
	}
	size, _ := imageSize(d.Type, doc.Content) // What cannot be read has no size.
	switch {
	case min(size.Width, size.Height) == 0:
		return unseen(d, "It is not shown, since it is neither UTF-8 text nor an image that a model can read."), nil
	case len(doc.Content) > limits.Image:
		return unseen(d, fmt.Sprintf("It is not shown, since a model takes images of up to %d bytes. `turngate doc get` reads it.", limits.Image)), nil
	case max(size.Width, size.Height) > limits.ImageSide:
		return unseen(d, fmt.Sprintf("It is not shown, since it has %d by %d pixels, and a model takes %d a side.", size.Width, size.Height, limits.ImageSide)), nil
	}
	d.IsImage = true
	return d, nil
}

// imageSize reads the header of an image in one of the formats that model APIs take.
func imageSize(mediaType string, content []byte) (image.Config, error) {
	switch r := bytes.NewReader(content); mediaType {
	case "image/png":
		return png.DecodeConfig(r)
	case "image/jpeg":
		return jpeg.DecodeConfig(r)
	case "image/gif":
		return gif.DecodeConfig(r)
	case "image/webp":
		return webp.DecodeConfig(r)
	}
	return image.Config{}, errors.ErrUnsupported
}
