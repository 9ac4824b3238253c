package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/turngate/turngate/internal/limits"
)

// Provenance is what a version was computed from, and what has become of that.
type Provenance struct {
	Path    string   `json:"path"`
	Version uint64   `json:"version"`
	Sources []Source `json:"sources"`
	// Changes is the ten nearest changes that have made the version stale. For a chain they are those at its root.
	Changes []SourceChange `json:"changes,omitempty"`
}

// Source is a dependency of the commit that made a version.
type Source struct {
	Dependency
	// Current is the source's version now, or 0 if it does not exist.
	Current uint64 `json:"current"`
	// Stale says that it has changed, or is stale itself.
	Stale bool `json:"stale,omitempty"`
}

// SourceChange is what has happened to a source since it was read.
type SourceChange struct {
	Path string `json:"path"`
	// SourceOf is set for a source further up a chain. It is the document that was computed from this one.
	SourceOf string `json:"source_of,omitempty"`
	// From is the version that was read, and To the current one. Each is 0 for no document.
	From uint64 `json:"from"`
	To   uint64 `json:"to"`
	// Cause says what happened, in words for a model.
	Cause string `json:"cause"`
	// Diff is cut at 4 KiB, or sooner if there are many.
	Diff    string `json:"diff,omitempty"`
	DiffCut bool   `json:"diff_cut,omitempty"`

	latest Entry
}

// Sources returns what a version was computed from. A version of 0 is the current one.
func (g *Gate) Sources(ctx context.Context, path string, version uint64) (Provenance, error) {
	found, err := g.findVersion(ctx, path, version)
	if err != nil {
		return Provenance{}, err
	}
	p := Provenance{Path: path, Version: found.Latest.Version, Sources: []Source{}}
	ref := found.Sources
	err = g.withSources(ctx, []sourceRef{ref}, func(_ int, list *sourceList) {
		p.Changes = g.index.changesBehind(list, ref.Self, limits.SourceChanges)
		for i, source := range list.sources {
			if i+1 != ref.Self {
				p.Sources = append(p.Sources, Source{Dependency: source, Current: g.index.latestOf(source).current(), Stale: list.isStale(i + 1)})
			}
		}
	})
	if err != nil {
		return Provenance{}, err
	}
	return p, inParallel(ctx, len(p.Changes), func(ctx context.Context, i int) error {
		return g.addDiff(ctx, &p.Changes[i], min(limits.RefusalDiff, limits.SourceDiffs/len(p.Changes)))
	})
}

// changeOf describes a changed source by the latest version at its path.
func changeOf(source Dependency, sourceOf string, latest Entry) SourceChange {
	c := SourceChange{Path: source.Path, SourceOf: sourceOf, From: source.Version, To: latest.current(), latest: latest}
	switch {
	case latest.Version == 0:
		c.Cause = "it is no longer stored"
	case !latest.exists():
		c.Cause = absence(record{state: state{Latest: latest}})
	case source.Version == 0:
		c.Cause = fmt.Sprintf("it did not exist, and now has version %d%s", c.To, by(latest.Agent))
	default:
		c.Cause = fmt.Sprintf("version %d%s has replaced version %d", c.To, by(latest.Agent), c.From)
	}
	return c
}

// addDiff gives a change its diff, or adds to its cause why it has none.
func (g *Gate) addDiff(ctx context.Context, c *SourceChange, limit int) error {
	if c.To == 0 {
		return nil
	}
	if c.latest.Size > limits.SourceCompared {
		c.Cause += "; it is large, so ask for the diff"
		return nil
	}
	var from record
	to, err := g.readVersion(ctx, c.latest.Path, c.To)
	if err == nil && c.From > 0 {
		from, err = g.readVersion(ctx, c.Path, c.From)
	}
	switch {
	case errors.Is(err, ErrNotFound):
		c.Cause += "; what it had before is no longer kept"
		return nil
	case err != nil:
		return err
	case c.From > 0 && from.content == to.content:
		c.Cause += ", with the same content"
	default:
		c.Diff, c.DiffCut = difference(from, to, limit)
	}
	return nil
}

// withSources calls read with the list of each version that has one, while it holds an index
// that is up to date. If none has, it does nothing at all, so other documents cost no more to read.
func (g *Gate) withSources(ctx context.Context, refs []sourceRef, read func(i int, list *sourceList)) error {
	if cmp.Or(refs...) == (sourceRef{}) {
		return nil
	}
	var listErr error
	err := g.index.use(ctx, g.archive, time.Now(), func() {
		for i, ref := range refs {
			if ref.List == 0 {
				continue
			}
			var list *sourceList
			if list, listErr = g.index.lineage.listOf(ctx, g.archive, ref); listErr != nil {
				return
			}
			read(i, list)
		}
	})
	return cmp.Or(err, listErr)
}

// markStale names the stale sources of documents that have been read. It has a ref for each.
func (g *Gate) markStale(ctx context.Context, documents []Document, refs []sourceRef) error {
	return g.withSources(ctx, refs, func(i int, list *sourceList) {
		g.index.mark(&documents[i].Entry, list, refs[i].Self, staleShare(len(documents)))
	})
}

// asRead returns a version as a read gives it, with its stale sources.
func (g *Gate) asRead(ctx context.Context, found record, path string) (Document, error) {
	if found.Sources.List == 0 {
		return found.document(path), nil
	}
	documents := []Document{found.document(path)}
	if err := g.markStale(ctx, documents, []sourceRef{found.Sources}); err != nil {
		return Document{}, err
	}
	return documents[0], nil
}

// staleShare is how many stale sources each of so many documents in one answer may name.
func staleShare(documents int) int { return max(1, limits.StaleNamed/documents) }
