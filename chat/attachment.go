package chat

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
)

// Attachment is a file, at URL or as Data. With neither, a model is only told of it.
type Attachment struct {
	// Type is its media type, such as image/jpeg.
	Type string `json:"type"`
	Name string `json:"name,omitempty"`
	URL  string `json:"url,omitempty"`
	Data []byte `json:"data,omitempty"`
	// ID names it within its conversation, for fetching it from turngate. It is set in a turn, and a sender need not give one.
	ID string `json:"id,omitempty"`
}

// UnmarshalJSON ignores an id that is not a string, since a sender may have one of its own.
func (a *Attachment) UnmarshalJSON(data []byte) error {
	type plain Attachment
	fields := struct {
		*plain
		ID any `json:"id"`
	}{plain: (*plain)(a)}
	err := json.Unmarshal(data, &fields)
	a.ID, _ = fields.ID.(string)
	return err
}

// AttachmentAt returns the file at a URL. A base64 data URL gives its own type and bytes.
func AttachmentAt(link, mediaType, name string) (Attachment, error) {
	rest, inline := strings.CutPrefix(link, "data:")
	if !inline {
		return Attachment{Type: mediaType, Name: name, URL: link}, nil
	}
	declared, encoded, isBase64 := strings.Cut(rest, ";base64,")
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || !isBase64 {
		return Attachment{}, errors.New("a data URL is not base64; write it like data:image/png;base64,iVBORw0K")
	}
	return Attachment{Type: cmp.Or(declared, mediaType), Name: name, Data: data}, nil
}

// Link is the inverse of [AttachmentAt].
func (a Attachment) Link() string {
	if a.URL != "" {
		return a.URL
	}
	return "data:" + a.Type + ";base64," + base64.StdEncoding.EncodeToString(a.Data)
}

// Sniffed gives an image the type that its bytes show, since senders often declare another.
func (a Attachment) Sniffed() Attachment {
	detected := http.DetectContentType(a.Data)
	if detected == "image/bmp" && a.IsText() { // Its whole signature is the letters BM.
		return a
	}
	if strings.HasPrefix(detected, "image/") {
		a.Type = detected
	}
	return a
}

// IsImage reports whether its type is an image's.
func (a Attachment) IsImage() bool { return strings.HasPrefix(a.Type, "image/") }

// IsAudio reports whether its type is one that may hold speech.
func (a Attachment) IsAudio() bool { return strings.HasPrefix(a.Type, "audio/") }

// NamesOf returns the files with only their types and names. A URL may be secret, and may expire.
func NamesOf(files []Attachment) (named []Attachment) {
	for _, a := range files {
		named = append(named, Attachment{Type: a.Type, Name: a.Name})
	}
	return named
}
