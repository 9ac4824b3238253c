package turn

import (
	"slices"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/limits"
)

// reading is which text files and PDFs a prompt shows. Each is less than the one before.
type reading int

const (
	readsAll    reading = iota
	readsLatest         // those of the pending messages, and the last one of the history
	readsPending
	readsNone
)

// of returns as many of a history's files as it shows, given them newest first.
func (r reading) of(earlier []journal.FileID) []journal.FileID {
	switch r {
	case readsAll:
		return earlier
	case readsLatest:
		return earlier[:min(1, len(earlier))]
	default:
		return nil
	}
}

// recentReadables returns the last few text files and PDFs that people have sent, newest first.
// They stay for as long as their lines do, so that a prompt's prefix does not change with their age.
func recentReadables(history []journal.Line) (files []journal.FileID) {
	for _, line := range slices.Backward(history) {
		for i, a := range slices.Backward(line.Attachments) {
			if line.Role == chat.User && len(files) < limits.RecentFiles && (a.IsText() || a.IsPDF()) {
				files = append(files, journal.FileID{Message: line.Seq, Index: i})
			}
		}
	}
	return files
}

// earlierReadables counts the text files and PDFs of the history that the latest call showed.
func (d *draft) earlierReadables() int {
	if len(d.recalled) == 0 {
		return 0
	}
	return len(d.view.reading.of(recentReadables(d.history)))
}

// readables counts the text files and PDFs of some messages.
func readables(inputs []ledger.Input) (n int) {
	for _, in := range inputs {
		for _, a := range in.Attachments {
			if a.IsText() || a.IsPDF() {
				n++
			}
		}
	}
	return n
}
