package lean

import (
	"strings"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
)

// Level is the documents and folders directly under a prefix. A nil Level has no folders, and documents at any depth.
type Level struct{ Prefix string }

// FolderOf returns the folder of the level that holds a path, or "".
func (l *Level) FolderOf(path string) string {
	if l == nil || !strings.HasPrefix(path, l.Prefix) {
		return ""
	}
	if name, _, nested := strings.Cut(path[len(l.Prefix):], "/"); nested {
		return l.Prefix + name + "/"
	}
	return ""
}

// Narrow makes a query find only the first document of each folder, which then
// stands for that. It relies on a query being asked about paths in their order.
func (l *Level) Narrow(q gate.Query) gate.Query {
	match, listed := q.Match, l.FolderOf(q.After)
	q.Match = func(path string) bool {
		folder := l.FolderOf(path)
		if folder != "" && folder == listed || match != nil && !match(path) {
			return false
		}
		listed = folder
		return true
	}
	return q
}

// List shortens a listing. One of changes also says who made each.
func List(whole gate.Listing, level *Level, ofChanges bool) api.LeanListing {
	rows := make([]api.Listed, len(whole.Documents))
	for i, entry := range whole.Documents {
		rows[i].Path = level.FolderOf(entry.Path)
		if rows[i].Path == "" {
			rows[i] = listed(entry, ofChanges)
		}
	}
	listing := api.LeanListing{Documents: Fitting(rows), Next: whole.Next, Through: whole.Through, Total: whole.Total}
	if shown := len(listing.Documents); shown < len(rows) || whole.Next != "" {
		listing.Next = rows[shown-1].Path
	}
	return listing
}

func listed(entry gate.Entry, withAgent bool) api.Listed {
	row := api.Listed{Path: entry.Path, Version: entry.Version, Deleted: entry.Operation == gate.OpDelete, MovedTo: entry.MovedTo}
	if !row.Deleted {
		row.Size = &entry.Size
	}
	if withAgent {
		row.Agent = entry.Agent
	}
	return row
}

// Log drops from a document's entries what the request and their neighbours already say.
func Log(whole gate.Trail, path string) gate.Trail {
	trail := gate.Trail{Entries: make([]gate.Entry, len(whole.Entries)), Next: whole.Next}
	for i, entry := range whole.Entries {
		if entry.Path == path {
			entry.Path = ""
		}
		entry.At, entry.Previous, entry.Commit = entry.At.Truncate(time.Second), 0, ""
		trail.Entries[i] = entry
	}
	return trail
}

// TopStats shortens statistics.
func TopStats(whole gate.Stats) api.LeanStats {
	top := whole
	top.MostRefused = nil
	top.Documents = whole.Documents[:min(len(whole.Documents), limits.LeanStats)]
	top.Agents = whole.Agents[:min(len(whole.Agents), limits.LeanStats)]
	return api.LeanStats{Stats: top, Omitted: len(whole.Documents) + len(whole.Agents) - len(top.Documents) - len(top.Agents)}
}
