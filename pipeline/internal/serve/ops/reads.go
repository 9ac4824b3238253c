package ops

import (
	"cmp"
	"context"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/pipeline/internal/serve/lean"
)

// Read returns the current version of a document, or the one that is named.
func Read(ctx context.Context, g *gate.Gate, path string, version uint64) (gate.Document, error) {
	if version == 0 {
		return g.Get(ctx, path)
	}
	return g.GetVersion(ctx, path, version)
}

func get(ctx context.Context, s Scope, r api.GetRequest) (api.Version, error) {
	doc, err := Read(ctx, s.Gate, r.Path, r.Version)
	if err != nil {
		return api.Version{}, err
	}
	changes, err := sourceChanges(ctx, s.Gate, doc.Entry)
	return api.Version{Result: gate.Result{Document: doc}, Body: new(api.BodyOf(doc.Content)), SourceChanges: changes}, err
}

func getAll(ctx context.Context, s Scope, r api.GetAllRequest) (api.Documents, error) {
	documents, err := s.Gate.GetAll(ctx, r.Paths...)
	answer := api.Documents{Documents: make([]api.Version, len(documents))}
	for i, doc := range documents {
		answer.Documents[i].Document = doc
		if doc.Version > 0 {
			answer.Documents[i].Body = new(api.BodyOf(doc.Content))
		}
	}
	return answer, err
}

func list(ctx context.Context, s Scope, r api.ListRequest) (gate.Listing, error) {
	q, err := lean.Query(r)
	if err != nil {
		return gate.Listing{}, err
	}
	return s.Gate.Find(ctx, q)
}

func wait(ctx context.Context, s Scope, r api.WaitRequest) (gate.Listing, error) {
	q, queryErr := lean.Query(r.ListRequest)
	length, waitErr := Duration("wait", r.Wait, s.Wait)
	if err := cmp.Or(queryErr, waitErr); err != nil {
		return gate.Listing{}, err
	}
	ctx, cancel := s.Waiting(ctx, length)
	defer cancel()
	return s.Gate.Wait(ctx, q)
}

func log(ctx context.Context, s Scope, r api.LogRequest) (gate.Trail, error) {
	return s.Gate.Log(ctx, r.Path, r.Before, r.Limit)
}

func diff(ctx context.Context, s Scope, r api.DiffRequest) (gate.Difference, error) {
	if r.Uncut {
		return s.Gate.DiffUncut(ctx, r.Path, r.From, r.To)
	}
	return s.Gate.Diff(ctx, r.Path, r.From, r.To)
}

func stats(ctx context.Context, s Scope, r api.StatsRequest) (gate.Stats, error) {
	back, err := Duration("since", r.Since, 0)
	if err != nil {
		return gate.Stats{}, err
	}
	var since time.Time
	if back > 0 {
		since = time.Now().Add(-back).UTC()
	}
	return s.Gate.Stats(ctx, r.Prefix, since)
}

func browse(ctx context.Context, s Scope, r api.BrowseRequest) (api.Folder, error) {
	shallow := api.ListRequest{Prefix: r.Prefix, After: r.After, Limit: r.Limit, Deleted: r.Deleted, Shallow: true}
	listing, err := list(ctx, s, shallow)
	folder := api.Folder{Folders: []string{}, Documents: []gate.Entry{}, Next: listing.Next}
	for _, entry := range listing.Documents {
		if path := lean.FolderOf(shallow, entry.Path); path != "" {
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
