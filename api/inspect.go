package api

import (
	"github.com/turngate/turngate/gate"
)

// The requests and answers with which an operator looks into the documents.
type (
	// BrowseRequest lists one level.
	BrowseRequest struct {
		Prefix  string `json:"prefix,omitempty"`
		After   string `json:"after,omitempty"`
		Limit   int    `json:"limit,omitempty"`
		Deleted bool   `json:"deleted,omitempty" jsonschema:"also list deleted ones"`
	}
	// Folder is a page of one level. The paths of its folders end in a slash.
	Folder struct {
		Folders   []string     `json:"folders"`
		Documents []gate.Entry `json:"documents"`
		Next      string       `json:"next,omitempty"`
	}
	// HistoryRequest reads or searches what a document's versions changed.
	HistoryRequest struct {
		LogRequest
		Contains string `json:"contains,omitempty" jsonschema:"only versions that added or removed a line with this text, in any case"`
	}
	// CommitOfRequest names one version of a commit.
	CommitOfRequest struct {
		Target
		Version uint64 `json:"version"`
	}
	// QueuesRequest lists reservations.
	QueuesRequest struct {
		Prefix string `json:"prefix,omitempty"`
	}
	// QueueList has a queue for each reserved document.
	QueueList struct {
		Queues []gate.Queue `json:"queues"`
	}
)
