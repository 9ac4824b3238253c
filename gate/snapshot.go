package gate

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/stream"
)

// GetAll returns documents as they all were at one moment during the call, so it never
// sees half of a commit. One that did not exist then has Version 0.
func (g *Gate) GetAll(ctx context.Context, paths ...string) ([]Document, error) {
	if len(paths) > limits.CommitPaths {
		return nil, errTooManyPaths
	}
	moment, err := g.moment(ctx)
	if err != nil {
		return nil, err
	}
	documents := make([]Document, len(paths))
	refs := make([]sourceRef, len(paths))
	var size atomic.Int64
	err = inParallel(ctx, len(paths), func(ctx context.Context, i int) error {
		found, path, err := g.getAt(ctx, paths[i], moment)
		documents[i], refs[i] = found.document(path), found.Sources
		if size.Add(int64(len(documents[i].Content))) > limits.Commit {
			return errTooManyBytes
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
