package lean

import (
	"strings"
	"time"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
)

// Listing is a page of a [gate.Listing], with only what it takes to choose a document.
type Listing struct {
	Documents []Listed `json:"documents"`
	Next      string   `json:"next,omitempty"`
	Through   uint64   `json:"through,omitempty"`
	Total     *int     `json:"total,omitempty"`
}

// Listed is a document, or a folder, which has only a path that ends in a slash.
type Listed struct {
	Path    string `json:"path"`
	Version uint64 `json:"version,omitempty"`
	Size    *int   `json:"size,omitempty"`
	Deleted bool   `json:"deleted,omitempty"`
	MovedTo string `json:"moved_to,omitempty"`
	Agent   string `json:"agent,omitempty"`
}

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
func List(whole gate.Listing, level *Level, ofChanges bool) Listing {
	rows := make([]Listed, len(whole.Documents))
	for i, entry := range whole.Documents {
		if rows[i].Path = level.FolderOf(entry.Path); rows[i].Path == "" {
			rows[i] = listed(entry, ofChanges)
		}
	}
	listing := Listing{Documents: Fitting(rows), Next: whole.Next, Through: whole.Through, Total: whole.Total}
	if shown := len(listing.Documents); shown < len(rows) || whole.Next != "" {
		listing.Next = rows[shown-1].Path
	}
	return listing
}

func listed(entry gate.Entry, withAgent bool) Listed {
	row := Listed{Path: entry.Path, Version: entry.Version, Deleted: entry.Operation == gate.OpDelete, MovedTo: entry.MovedTo}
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

// Stats has only the rows with the most conflicts.
type Stats struct {
	gate.Stats
	// Omitted counts the other rows of the whole answer.
	Omitted int `json:"omitted,omitempty"`
}

// TopStats shortens statistics.
func TopStats(whole gate.Stats) Stats {
	top := whole
	top.MostRefused = nil
	top.Documents = whole.Documents[:min(len(whole.Documents), limits.LeanStats)]
	top.Agents = whole.Agents[:min(len(whole.Agents), limits.LeanStats)]
	return Stats{Stats: top, Omitted: len(whole.Documents) + len(whole.Agents) - len(top.Documents) - len(top.Agents)}
}
