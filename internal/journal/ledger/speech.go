package ledger

import (
	"slices"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
)

// Untranscribed returns the audio of the first message that still needs a transcript, among the
// recent lines of a history and then some inputs. A line has audio like that if it got no turn of its own.
func Untranscribed(history []journal.Line, inputs []Input) []journal.FileID {
	for _, line := range history[max(0, len(history)-limits.RecentLines):] {
		if files := audioOf(line.Seq, line.Attachments); len(files) > 0 && !line.Transcribed && line.Seq > 0 {
			return files
		}
	}
	for _, in := range inputs {
		if files := audioOf(in.Seq, in.Attachments); len(files) > 0 && in.Transcript == "" {
			return files
		}
	}
	return nil
}

func audioOf(message uint64, attachments []chat.Attachment) (files []journal.FileID) {
	for i, a := range attachments {
		if a.IsAudio() {
			files = append(files, journal.FileID{Message: message, Index: i})
		}
	}
	return files
}

// Lacks reports whether a transcript would add to the state.
func (s State) Lacks(t journal.Transcript) bool {
	pending, line := s.awaiting(t)
	return pending >= 0 || line >= 0
}

// awaiting returns the index of the pending message, and of the line, that t would be the first transcript of, or -1.
func (s State) awaiting(t journal.Transcript) (pending, line int) {
	return slices.IndexFunc(s.Pending, func(in Input) bool { return in.Seq == t.Message && in.Transcript == "" }),
		slices.IndexFunc(s.History, func(line journal.Line) bool { return line.Seq == t.Message && !line.Transcribed })
}

// applyTranscript takes only a message's first transcript, since two workers may each have made one.
func (s *State) applyTranscript(t journal.Transcript) {
	pending, line := s.awaiting(t)
	if pending >= 0 {
		s.Pending[pending].Transcript = worded(t)
	}
	if line >= 0 {
		lines := slices.Clone(s.History)
		lines[line].Text, lines[line].Transcribed = withTranscript(worded(t), lines[line].Text), true
		s.History = s.budget.trim(lines)
	}
}

func worded(t journal.Transcript) string {
	switch {
	case t.Text == "" && t.Error != "":
		return "[the audio could not be transcribed]"
	case t.Text == "":
		return "[the audio has no speech]"
	case t.Error != "":
		return "[transcript of only some of the audio] " + t.Text
	}
	return "[transcript] " + t.Text
}

func withTranscript(transcript, text string) string {
	if transcript == "" || text == "" {
		return transcript + text
	}
	return transcript + "\n" + text
}
