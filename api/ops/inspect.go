package ops

import (
	"context"

	"github.com/turngate/turngate/gate"
)

// The operations with which an operator looks into the documents.
var (
	Browse = define(Spec{Name: "browse", ReadOnly: true,
		Description: "List the folders and the documents directly under a prefix. For more, send next as after."}, browse)
	History = define(Spec{Name: "history", ReadOnly: true,
		Description: "List a document's log with the lines that each version added and removed, or search those. For more, send next as before."}, history)
	CommitOf = define(Spec{Name: "commit_of", ReadOnly: true,
		Description: "List the versions that were written together with one."}, commitOf)
	Queues = define(Spec{Name: "queues", ReadOnly: true,
		Description: "List the reserved documents, the longest queue first."}, queues)
)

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

func browse(ctx context.Context, s Scope, r BrowseRequest) (Folder, error) {
	shallow := ListRequest{Prefix: r.Prefix, After: r.After, Limit: r.Limit, Deleted: r.Deleted, Shallow: true}
	listing, err := list(ctx, s, shallow)
	folder := Folder{Folders: []string{}, Documents: []gate.Entry{}, Next: listing.Next}
	for _, entry := range listing.Documents {
		if path := shallow.level().FolderOf(entry.Path); path != "" {
			folder.Folders = append(folder.Folders, path)
		} else {
			folder.Documents = append(folder.Documents, entry)
		}
	}
	return folder, err
}

func history(ctx context.Context, s Scope, r HistoryRequest) (gate.History, error) {
	return s.Gate.History(ctx, r.Path, gate.HistoryQuery{Contains: r.Contains, Before: r.Before, Limit: r.Limit})
}

func commitOf(ctx context.Context, s Scope, r CommitOfRequest) (gate.Trail, error) {
	entries, err := s.Gate.CommitOf(ctx, r.Path, r.Version)
	return gate.Trail{Entries: entries}, err
}

func queues(ctx context.Context, s Scope, r QueuesRequest) (QueueList, error) {
	found, err := s.Gate.Queues(ctx, r.Prefix)
	return QueueList{Queues: found}, err
}
