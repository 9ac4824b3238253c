package browser

import (
	"slices"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
)

// IsOwn reports whether an entry is a message that a page has sent. A page may fetch the files of those alone,
// since any others may be staff's, or have URLs that are secret.
func IsOwn(entry journal.Entry) bool {
	m, _ := entry.Body.(journal.Message)
	return string(m.Metadata) == pageMetadata && m.NeedsAnswer() && !slices.ContainsFunc(m.Attachments, hasURL)
}

func hasURL(file chat.Attachment) bool { return file.URL != "" }

// filesOf names the files of an entry, with the ids of those that a page may fetch.
func filesOf(entry journal.Entry) []chat.Attachment {
	files := chat.NamesOf(journal.AttachmentsOf(entry.Body))
	if IsOwn(entry) {
		for i := range files {
			files[i].ID = journal.FileID{Message: entry.Seq, Index: i}.String()
		}
	}
	return files
}
