package responder

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/limits"
)

// What a prompt says in turngate's own words.
const (
	lateMark    = "[an earlier message, not yet answered] "
	lateRequest = "[Answer the earlier message that is marked as not yet answered, in the light of all that was said after it.]"
	opening     = "[The conversation begins.]"
)

// Text is the pending messages as one: a line each, behind its author's name.
// An attachment is named in brackets, and a late or old message is marked in brackets.
// For a wake-up it is the note, in brackets too.
func (t Turn) Text() string {
	if t.Wake != nil && len(t.Pending) == 0 {
		return "[Nobody has written. You asked to be woken now: " + cmp.Or(t.Wake.Note, "no note") + "]"
	}
	return joined(t.Pending)
}

func joined(messages []Message) string {
	if len(messages) == 1 {
		return messages[0].rendered()
	}
	lines := make([]string, len(messages))
	for i, m := range messages {
		lines[i] = m.rendered()
	}
	return strings.Join(lines, "\n")
}

// Prompt is the turn as a chat model takes it: the system text, and then user and
// assistant messages in alternation, from a user's to a user's. Each run of
// one role is joined, and what staff said counts as the assistant's.
// A message before the last has as attachments those of its images whose data the history has.
func (t Turn) Prompt() []Message {
	runs := t.runs()
	prompt := make([]Message, 0, 1+len(runs))
	if t.System != "" {
		prompt = append(prompt, Message{Role: System, Text: t.System})
	}
	for _, run := range runs[:len(runs)-1] {
		prompt = append(prompt, Message{Role: run[0].Role, Text: joined(run), Attachments: earlierImages(run)})
	}
	return append(prompt, Message{Role: User, Text: joined(runs[len(runs)-1])})
}

// earlierImages leaves out those of a late message, since [Turn.Parts] has them.
func earlierImages(run []Message) (images []Attachment) {
	for _, m := range run {
		for _, part := range m.images() {
			if !m.Late {
				images = append(images, *part.Image)
			}
		}
	}
	return images
}

// runs groups what was said by the side that said it. Many chat templates refuse anything else.
func (t Turn) runs() (runs [][]Message) {
	said, start := t.chronology(), 0
	for i := range said {
		if m := &said[i]; m.Role == Staff {
			m.Role, m.Author = Assistant, strings.TrimSpace(m.Author+" (staff)")
		}
		if said[i].Role != said[start].Role {
			runs, start = append(runs, said[start:i]), i
		}
	}
	runs = append(runs, said[start:])
	if said[0].Role == Assistant {
		return slices.Insert(runs, 0, []Message{{Role: User, Text: opening}})
	}
	return runs
}

// chronology is the history and the pending messages in the order in which they were said.
func (t Turn) chronology() []Message {
	said := make([]Message, 0, len(t.History)+len(t.Pending)+1)
	// A prompt must end on the user's side, so only a late message goes before a line of the other side.
	lastRun := len(t.History)
	for lastRun > 0 && (t.History[lastRun-1].Role == User || t.History[lastRun-1].isSilence()) {
		lastRun--
	}
	taken, late := 0, false
	for _, m := range t.Pending {
		place := len(t.History) - m.Later
		if !m.Late {
			place = max(place, lastRun)
		}
		place = max(place, taken)
		m.Role = User
		said = append(append(said, t.History[taken:place]...), m)
		taken, late = place, late || m.Late
	}
	said = append(said, t.History[taken:]...)
	said = slices.DeleteFunc(said, Message.isSilence)
	switch {
	case late:
		return append(said, Message{Role: User, Text: lateRequest})
	case len(t.Pending) == 0:
		return append(said, Message{Role: User, Text: t.Text()})
	}
	return said
}

// isSilence reports whether m is in a history only for its memory. Models refuse an empty message.
func (m Message) isSilence() bool {
	return m.Role == Assistant && m.Text == "" && len(m.Attachments) == 0
}

// Part is a piece of a prompt's last message: text, or an image.
type Part struct {
	Text  string
	Image *Attachment
}

// Parts is the last message of [Turn.Prompt], for a model that sees images. Each
// comes just before its caption, and those of late messages come first.
func (t Turn) Parts() (parts []Part) {
	for _, m := range t.Pending {
		if m.Late {
			parts = append(parts, m.images()...)
		}
	}
	runs := t.runs()
	for _, m := range runs[len(runs)-1] {
		if !m.Late {
			parts = append(parts, m.images()...)
		}
		parts = append(parts, Part{Text: m.rendered()})
	}
	return parts
}

func (m Message) images() (parts []Part) {
	for _, a := range m.Attachments {
		if len(a.Data) > 0 {
			a.Type = http.DetectContentType(a.Data) // A model refuses bytes that are not what their type says.
		}
		if viewable(a) {
			parts = append(parts, Part{Image: &a})
		}
	}
	return parts
}

// viewable allows the formats that model APIs have in common.
func viewable(a Attachment) bool {
	return slices.Contains([]string{"image/jpeg", "image/png", "image/gif", "image/webp"}, a.Type) && (a.URL != "" || len(a.Data) > 0)
}

// rendered puts the author before every line, so that nobody can write a line in another's name.
func (m Message) rendered() string {
	text := m.Text
	for _, a := range slices.Backward(m.Attachments) {
		text = strings.TrimSuffix("[attached: "+cmp.Or(a.Name, a.Type)+"] "+text, " ")
	}
	if m.Age >= limits.NotableAge {
		text = "[written " + inWords(m.Age) + " ago] " + text
	}
	if m.Late {
		text = lateMark + text
	}
	if m.Author == "" {
		return text
	}
	return m.Author + ": " + strings.ReplaceAll(text, "\n", "\n"+m.Author+": ")
}

// inWords rounds a time down, to the largest unit of which it has at least two.
func inWords(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= 2*day:
		return fmt.Sprintf("%d days", d/day)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%d hours", d/time.Hour)
	}
	return fmt.Sprintf("%d minutes", d/time.Minute)
}
