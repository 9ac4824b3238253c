package gate

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// GetAll returns documents as they all were at one moment during the call, so it never
// sees half of a commit. One that did not exist then has Version 0.
func (g *Gate) GetAll(ctx context.Context, paths ...string) ([]Document, error) {
	if len(paths) > limits.CommitPaths {
		return nil, errTooManyPaths
	}
	return anySize(ctx, g.archive.share, func(ctx context.Context) ([]Document, error) { return g.getAll(ctx, paths) })
}

func (g *Gate) getAll(ctx context.Context, paths []string) ([]Document, error) {
	moment, err := g.moment(ctx)
	if err != nil {
		return nil, err
	}
	documents := make([]Document, len(paths))
	refs := make([]sourceRef, len(paths))
	listed := g.index.listedAt(moment, paths)
	var size atomic.Int64
	err = inParallel(ctx, len(paths), func(ctx context.Context, i int) (err error) {
		found, path := g.cached(listed[i]), paths[i]
		if !found.exists() {
			found, path, err = g.getAt(ctx, path, moment)
		}
		documents[i], refs[i] = found.document(path), found.Sources
		switch total := size.Add(int64(len(documents[i].Content))); {
		case total > limits.Commit:
			return errTooManyBytes
		case total > limits.LargeDocument && err == nil:
			return crowded(g.archive.share.HoldDocuments(ctx))
		}
		return err
	})
	if err == nil {
		err = g.markStale(ctx, documents, refs)
	}
	if err != nil {
		return nil, err
	}
	return documents, nil
}

// listedAt returns the versions that paths had at a moment, if a listing has just read exactly that far, as before
// a folder's pull. Otherwise they are all zero. It waits for nothing, because it only saves reads.
func (x *index) listedAt(moment uint64, paths []string) []Entry {
	listed := make([]Entry, len(paths))
	select {
	case x.lock <- struct{}{}:
		defer func() { <-x.lock }()
	default:
		return listed
	}
	if x.through == moment && x.rebuild.IsZero() && time.Since(x.checked) < removalSpreads {
		for i, path := range paths {
			listed[i] = x.entries[path]
		}
	}
	return listed
}

// cached returns a listed version with its content if that is in memory, and otherwise the zero record.
func (g *Gate) cached(listed Entry) record {
	if !listed.exists() {
		return record{}
	}
	at, _ := names.PathOf(listed.Path) // Nothing is cached for a path that is not valid.
	if known := g.heads.guess(at); known.hasContentOf(record{state: state{Latest: listed}}) {
		return known
	}
	return record{}
}

// moment returns the stream's last sequence, which stands for the present in a read of several documents.
func (g *Gate) moment(ctx context.Context) (uint64, error) {
	moment, err := stream.Moment(ctx, g.archive.js, g.archive.namespace.DocumentStream())
	return moment, unavailable(err)
}

// getAt returns a document as it was when the stream ended at a sequence, or the zero record, and its path as that is stored.
func (g *Gate) getAt(ctx context.Context, path string, moment uint64) (_ record, stored string, _ error) {
	doc, err := g.locate(ctx, path)
	if err != nil {
		return record{}, "", err
	}
	found, err := g.readWhole(ctx, doc.at)
	if err == nil && found.Latest.Version > moment {
		found, err = g.replacedAfter(ctx, doc, moment)
	}
	if err != nil || !found.exists() {
		return record{}, doc.path, err
	}
	return found, doc.path, nil
}

// replacedAfter returns the version that was current at a moment, or the zero record. The first entry since then names it.
func (g *Gate) replacedAfter(ctx context.Context, doc location, moment uint64) (record, error) {
	next, err := g.archive.get(ctx, doc.at, stream.Query{Seq: moment + 1, NextFor: g.archive.namespace.Document(doc.at)})
	if err != nil {
		return record{}, err
	}
	version := next.current()
	if next.isVersion() {
		version = next.Latest.Previous
	}
	found, err := g.archive.wholeVersion(ctx, doc.at, version, g.heads.guess(doc.at))
	if err == nil && found.seq != version {
		err = unavailable(fmt.Errorf("version %d of %s was purged or pruned during the read", version, doc.path))
	}
	return found, err
}
