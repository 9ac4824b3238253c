package admin

import (
	"cmp"
	"slices"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
)

// Step is one thing that happened in a [Turn]. It has the fields that suit its Kind, which is as in an [Event].
type Step struct {
	Seq  uint64    `json:"seq"`
	At   time.Time `json:"at"`
	Kind string    `json:"kind"`
	// Text is what was said as it now reads, or a note, or a reason.
	Text  string `json:"text,omitempty"`
	Error string `json:"error,omitempty"`

	// Role is user, staff, assistant or context.
	Role        chat.Role         `json:"role,omitempty"`
	Author      string            `json:"author,omitempty"`
	Attachments []chat.Attachment `json:"attachments,omitempty"`
	Buttons     []chat.Button     `json:"buttons,omitempty"`
	Button      string            `json:"button,omitempty"`
	// Deleted, Edited and Retried say what has become of a message since, and Repeats that it is itself a retry.
	Deleted bool `json:"deleted,omitempty"`
	Edited  bool `json:"edited,omitempty"`
	Retried bool `json:"retried,omitempty"`
	Repeats bool `json:"repeats,omitempty"`
	// Applied says that an edit's or a delete's message is on the same page, where it shows.
	Applied bool `json:"applied,omitempty"`

	// For is how long a pause lasts.
	For string `json:"for,omitempty"`
	// Failure is the turn whose failure a dismiss has settled.
	Failure uint64 `json:"failure,omitempty"`
	// Documents is the paths that a draft asks to write.
	Documents []string `json:"documents,omitempty"`
	// Result is how the turn or an attempt to deliver ended, or why a draft was discarded.
	Result  string    `json:"result,omitempty"`
	Attempt int       `json:"attempt,omitempty"`
	RetryAt time.Time `json:"retry_at,omitzero"`
}

// stepsOf shows a bounce with its reply, unless that is on another page.
func (p turnPage) stepsOf(turn *story.Turn) []Step {
	steps := []Step{}
	for _, entry := range withAttemptsFolded(turn) {
		step := stepOf(entry)
		switch body := entry.Body.(type) {
		case journal.Bounce:
			if p.TurnAt(body.Reply) != nil {
				continue
			}
		case journal.Memory: // Retention keeps these long after their turns, so they would gather in the oldest one.
			continue
		case journal.Message:
			if pause, pauses := journal.ControlIn(body); pauses {
				steps = append(steps, stepOf(journal.Entry{Seq: entry.Seq, At: entry.At, Body: pause}))
			}
			m := turn.Messages[slices.IndexFunc(turn.Messages, func(m *story.Message) bool { return m.Seq == entry.Seq })]
			step.Deleted, step.Edited, step.Retried = m.Deleted, m.Edited, m.Retried
		case journal.Control:
			if body.Kind == journal.Due { // The attempt that follows says as much.
				continue
			}
			step.Applied = p.showsChangeOf(body.ID)
		}
		steps = append(steps, step)
	}
	for _, bounce := range turn.Bounces {
		steps = append(steps, stepOf(bounce))
	}
	return steps
}

func (p turnPage) showsChangeOf(id string) bool {
	return slices.ContainsFunc(p.Turns, func(turn *story.Turn) bool {
		return slices.ContainsFunc(turn.Messages, func(m *story.Message) bool { return m.ID == id && (m.Edited || m.Deleted) })
	})
}

func stepOf(entry journal.Entry) Step {
	var s Step
	switch b := entry.Body.(type) {
	case journal.Message:
		s = Step{Text: b.Text, Role: roleOf(b), Author: b.Author, Attachments: withFileIDs(entry.Seq, b.Attachments), Button: b.Button, Repeats: b.Retry.Seq > 0}
	case journal.Say:
		s = Step{Text: b.Text, Role: b.Role, Author: b.Author, Attachments: withFileIDs(entry.Seq, b.Attachments), Buttons: b.Buttons}
	case journal.Control:
		s = Step{Text: b.Text, For: b.For, Failure: b.Failure}
	case journal.Transcript:
		s = Step{Text: b.Text, Error: b.Error}
	case journal.Claim:
		s = Step{Text: b.Note}
	case journal.Prepare:
		s = Step{Text: summarizePrepare(b), Documents: pathsOf(b)}
	case journal.Discard:
		s = Step{Result: string(b.Draft.Discarded), Error: inTheWayOf(b)}
	case journal.Outcome:
		s = Step{Result: string(b.Result), Error: b.Error}
	case journal.Attempt:
		s = Step{Attempt: b.Number}
	case journal.Receipt:
		s = Step{Attempt: b.Attempt, Result: string(b.Result), Error: b.Cause(), RetryAt: b.RetryAt}
	case journal.Bounce:
		s = Step{Error: b.Error}
	default:
		s = Step{Text: summary(b)}
	}
	s.Seq, s.At, s.Kind = entry.Seq, entry.At, journal.KindOf(entry.Body)
	return s
}

// withFileIDs gives the files of an entry the ids by which they can be fetched.
func withFileIDs(seq uint64, files []chat.Attachment) []chat.Attachment {
	named := chat.NamesOf(files)
	for i := range named {
		named[i].ID = journal.FileID{Message: seq, Index: i}.String()
	}
	return named
}

func roleOf(m journal.Message) chat.Role {
	switch {
	case m.Staff:
		return chat.Staff
	case m.Context:
		return "context"
	}
	return chat.User
}

func pathsOf(p journal.Prepare) (paths []string) {
	for _, w := range cmp.Or(p.Effects.Commit, &journal.Outline{}).Writes {
		paths = append(paths, w.Path)
	}
	return paths
}
