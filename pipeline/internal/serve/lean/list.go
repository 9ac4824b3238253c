package lean

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/kit/fold"
	"github.com/turngate/turngate/internal/kit/glob"
	"github.com/turngate/turngate/internal/limits"
)

// FolderOf returns the folder that stands for a path in a shallow listing. It returns "" if the path is listed itself.
func FolderOf(r api.ListRequest, path string) string {
	inner, underPrefix := strings.CutPrefix(path, r.Prefix)
	name, _, nested := strings.Cut(inner, "/")
	if r.Shallow && underPrefix && nested {
		return r.Prefix + name + "/"
	}
	return ""
}

// Query returns the gate's query for a request. For a shallow listing it finds only the first
// document of each folder, which then stands for that. This relies on paths being matched in their order.
func Query(r api.ListRequest) (gate.Query, error) {
	q := gate.Query{Prefix: r.Prefix, After: r.After, Limit: r.Limit, Since: r.Since, Deleted: r.Deleted, Stale: r.Stale}
	matchesGlob, err := Glob(r.Prefix, r.Glob)
	contains := fold.Finder(r.Contains)
	listed := FolderOf(r, r.After)
	q.Match = func(path string) bool {
		folder := FolderOf(r, path)
		if folder != "" && folder == listed || r.Contains != "" && !contains(path) || !matchesGlob(path) {
			return false
		}
		listed = folder
		return true
	}
	return q, err
}

// List shortens a listing. One of changes also says who made each.
func List(whole gate.Listing, r api.ListRequest, ofChanges bool) api.LeanListing {
	rows := make([]api.Listed, len(whole.Documents))
	for i, entry := range whole.Documents {
		rows[i].Path = FolderOf(r, entry.Path)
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
	row.Held = entry.Held
	row.Takes = entry.Takes
	row.Staleness = staleness(entry)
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

// Glob returns a test for paths. An empty pattern matches all, and one without a slash is for the last segment, at any depth.
// Any other may begin at the top or in the folder that the prefix names, since callers expect both.
func Glob(prefix, pattern string) (func(path string) bool, error) {
	if pattern == "" {
		return func(string) bool { return true }, nil
	}
	if len(pattern) > limits.Pattern {
		return nil, fmt.Errorf("%w: the glob is too long; shorten it to %d bytes", gate.ErrInvalid, limits.Pattern)
	}
	whole := strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
	if !strings.Contains(pattern, "/") {
		whole = "**/" + pattern
	}
	expression, err := glob.Search.Compile(norm.NFC.String(whole))
	if err != nil {
		return nil, fmt.Errorf("%w: the glob %q is broken: %w", gate.ErrInvalid, pattern, err)
	}
	folder := strings.TrimSuffix(prefix, "/") + "/"
	return func(path string) bool {
		inner, inFolder := strings.CutPrefix(path, folder)
		return expression.MatchString(norm.NFC.String(path)) || inFolder && expression.MatchString(norm.NFC.String(inner))
	}, nil
}
