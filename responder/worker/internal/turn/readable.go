package turn

import (
	"slices"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
)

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
