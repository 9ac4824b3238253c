package gate

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// trailFilters returns the filters for a scan of the versions and refusals under a path, which may be all paths.
func (a archive) trailFilters(ctx context.Context, under names.Path) ([]string, error) {
	if under != names.AllPaths {
		return a.trail(under), nil
	}
	counts, err := stream.Subjects(ctx, a.js, a.namespace.DocumentStream(), a.namespace.Refusals(under))
	if err != nil {
		return nil, unavailable(err)
	}
	return append(refusalFilters(a.namespace, counts), a.namespace.Document(under)), nil
}

// refusalFilters returns filters that cover all refusals, given the entries on each of their subjects.
//
// The pieces of large documents and of uploads have such subjects too, and NATS reads a piece whole even to
// show its header. A filter cannot leave anything out, so there is one for each top folder if those are fewer than the pieces.
func refusalFilters(ns names.Namespace, counts map[string]uint64) []string {
	filters := map[string]bool{ns.Refusals("*"): true}
	var pieces uint64
	for subject, count := range counts {
		folder, _, isInFolder := strings.Cut(strings.TrimPrefix(subject, ns.Refusals("")), ".")
		switch {
		case strings.HasPrefix(subject, ns.Uploads()), strings.HasPrefix(subject, ns.Pieces("")):
			pieces += count
		case isInFolder:
			filters[ns.Refusals(names.Path(folder)+"."+names.AllPaths)] = true
		}
	}
	if pieces < uint64(len(filters)) || len(counts) >= stream.MostSubjects {
		return []string{ns.Refusals(names.AllPaths)}
	}
	return slices.Collect(maps.Keys(filters))
}
