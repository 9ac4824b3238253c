package ops

import (
	"context"

	"github.com/turngate/turngate/api"

	"github.com/turngate/turngate/gate"
)

func browse(ctx context.Context, s Scope, r api.BrowseRequest) (api.Folder, error) {
	shallow := api.ListRequest{Prefix: r.Prefix, After: r.After, Limit: r.Limit, Deleted: r.Deleted, Shallow: true}
	listing, err := list(ctx, s, shallow)
	folder := api.Folder{Folders: []string{}, Documents: []gate.Entry{}, Next: listing.Next}
	for _, entry := range listing.Documents {
		if path := levelOf(shallow).FolderOf(entry.Path); path != "" {
			folder.Folders = append(folder.Folders, path)
		} else {
			folder.Documents = append(folder.Documents, entry)
		}
	}
	return folder, err
}

func history(ctx context.Context, s Scope, r api.HistoryRequest) (gate.History, error) {
	return s.Gate.History(ctx, r.Path, gate.HistoryQuery{Contains: r.Contains, Before: r.Before, Limit: r.Limit})
}

func commitOf(ctx context.Context, s Scope, r api.CommitOfRequest) (gate.Trail, error) {
	entries, err := s.Gate.CommitOf(ctx, r.Path, r.Version)
	return gate.Trail{Entries: entries}, err
}

func queues(ctx context.Context, s Scope, r api.QueuesRequest) (api.QueueList, error) {
	found, err := s.Gate.Queues(ctx, r.Prefix)
	return api.QueueList{Queues: found}, err
}
