package journal

import (
	"slices"
	"strings"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

// Shelved says what has been left in the log of a message or a say that waits. The zero value is for one that is whole.
type Shelved struct {
	// Weight is the [Weight] of the whole.
	Weight int
	// Files has the size of each attachment's data, if a message is without that.
	Files []int
	// Stub says that it is without most of its text and its metadata too, and a say without its extras.
	Stub bool
}

// HasFile reports whether the data of the attachment at an index has been left in the log.
func (s Shelved) HasFile(index int) bool { return index < len(s.Files) && s.Files[index] > 0 }

// FileBytes is how much data of attachments has been left in the log.
func (s Shelved) FileBytes() (bytes int) {
	for _, size := range s.Files {
		bytes += size
	}
	return bytes
}

// Weight is about how many bytes a message or a say has. It is 0 for a small one, and for any other body.
func Weight(body Body) int {
	switch body := body.(type) {
	case Message:
		return body.Weight()
	case Say:
		return body.Weight()
	}
	return 0
}

// Weight is the [Weight] of m.
func (m Message) Weight() int {
	return max(m.Shelved.Weight, weigh(len(m.Text)+len(m.Metadata)+m.Upload.Size(), m.Attachments))
}

// Weight is the [Weight] of s.
func (s Say) Weight() int {
	return max(s.Shelved.Weight, weigh(len(s.Text)+len(s.Metadata)+len(s.Data), s.Attachments))
}

func weigh(bytes int, files []chat.Attachment) int {
	for _, file := range files {
		bytes += len(file.Data) + len(file.URL)
	}
	if bytes <= limits.SmallInput {
		return 0
	}
	return bytes
}

// WithoutFiles returns m with the data of its attachments left in the log, unless that is small.
func (m Message) WithoutFiles() Message {
	if m.Size()-len(m.Text) <= limits.SmallInput {
		return m
	}
	m.Shelved = Shelved{Weight: m.Weight(), Files: make([]int, len(m.Attachments))}
	m.Attachments = slices.Clone(m.Attachments)
	for i, file := range m.Attachments {
		m.Shelved.Files[i] = len(file.Data)
		m.Attachments[i].Data = nil
	}
	return m
}

// Stub returns m with no metadata, and with so many bytes of its text.
func (m Message) Stub(kept int) Message {
	m.Shelved.Weight, m.Shelved.Stub = m.Weight(), true
	m.Text = strings.Clone(text.Clip(m.Text, kept)) // A part of a string would keep all of it in memory.
	m.Metadata = nil
	return m
}

// Stub returns what stands for s until it is to be sent.
func (s Say) Stub() Say { return Say{Shelved: Shelved{Weight: s.Weight(), Stub: true}} }
