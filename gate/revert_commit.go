package gate

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// Reverted is what the revert of a commit has written.
type Reverted struct {
	// Results has one for each document that it changed, under the path that this has now.
	Results []Result
	// Forgotten counts the commit's versions that could not be undone, because they have been purged or pruned.
	Forgotten int
}

// RevertCommit undoes all the versions that were written together with one, in one commit or not at all. Each is undone
// as [Gate.Revert] does. What is undone already is left alone: a new document that has since been deleted, a deleted one
// that has been brought back, and a move back. The options that concern a document are for the one that is named.
func (g *Gate) RevertCommit(ctx context.Context, path string, version uint64, o Options) (Reverted, error) {
	w, err := g.prepare(ctx, Write{Operation: OpRevert, Path: path, Reverts: version, Options: o})
	if err != nil {
		return Reverted{}, err
	}
	found, err := g.readReverted(ctx, path, version)
	if err != nil {
		return Reverted{}, err
	}
	entries, err := g.writtenWith(ctx, found.record)
	if err != nil {
		return Reverted{}, err
	}
	b := batch{}
	if o.IdempotencyKey != "" {
		b.id = digest("a commit", "", o.IdempotencyKey)
		b.request = digest("its revert", w.digest())
	}
	results, err := g.undo(ctx, b, w, entries)
	if err != nil {
		return Reverted{}, err
	}
	return Reverted{Results: results, Forgotten: max(0, found.Together-len(entries))}, nil
}

// undo makes the writes that undo some versions of one commit. The batch has only its id and request, and named is what was asked for.
func (g *Gate) undo(ctx context.Context, b batch, named write, entries []Entry) ([]Result, error) {
	if results, err := g.replayUndo(ctx, b, named.at); results != nil || err != nil {
		return results, err
	}
	plans := make([][]write, len(entries))
	err := inParallel(ctx, len(entries), func(ctx context.Context, i int) (err error) {
		entry, o := entries[i], Options{Agent: named.Agent}
		if entry.Version == named.reverts || entry.MovedFrom != "" && entry.Version == named.reverts+1 {
			o = named.Options
			o.Tokens = nil
			o.IdempotencyKey = ""
		}
		plans[i], err = g.planUndo(ctx, entry, o, len(entries) > 1)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, plan := range plans {
		b.writes = append(b.writes, plan...)
	}
	if len(b.writes) == 0 {
		return nil, invalid(errors.New("there is nothing left to revert, since all of it has been undone already"))
	}
	if refusals := clashes(b.writes); refusals != nil {
		return nil, refusals
	}
	b.tokens = named.Tokens
	b.name()
	results, err := g.apply(ctx, b)
	if errors.Is(err, errTooManyBytes) {
		return nil, errTooMuchToUndo
	}
	return results, err
}

var errTooMuchToUndo = fmt.Errorf("%w: nothing was reverted, because the documents would have over %d bytes in all; "+
	"list the commit's versions with commit_of, and revert each by itself", ErrTooLarge, limits.Commit)

// planUndo returns the writes that undo a version, wherever its document is now. In a commit, what is undone already needs none.
func (g *Gate) planUndo(ctx context.Context, entry Entry, o Options, inCommit bool) ([]write, error) {
	if entry.MovedTo != "" { // The version that arrived stands for the move.
		return nil, nil
	}
	doc, err := g.follow(ctx, entry)
	if err != nil {
		return nil, err
	}
	w := write{Options: o, location: doc.location, op: OpRevert, reverts: entry.Version, followed: doc.whereabouts, body: strconv.FormatUint(entry.Version, 10)}
	switch {
	case entry.MovedFrom != "" && doc.exists && doc.path == entry.MovedFrom:
		return nil, nil
	case entry.MovedFrom != "":
		back, err := g.locateNew(ctx, entry.MovedFrom)
		return w.moving(back), err
	case inCommit && entry.Previous == 0 && !doc.exists:
		return nil, nil
	case !entry.exists() && doc.exists && inCommit:
		return nil, nil
	}
	return []write{w}, nil
}

// clashes refuses to bring a document back to a path that another document of the same commit has been moved to.
func clashes(writes []write) (refusals Refusals) {
	written := map[names.Path]bool{}
	for _, w := range writes {
		if written[w.at] {
			refusals = append(refusals, &Refusal{
				Path: w.path, Reason: Exists,
				Cause: "one document of the commit belongs here, and another has been moved here since",
				Next:  "Move that one away first.",
			})
		}
		written[w.at] = true
	}
	return refusals
}

// followed is where the document of a version is now, or was when it was deleted.
type followed struct {
	location
	whereabouts
	exists bool
}

// follow finds the document of a version, through any number of moves. Another may have its old path by now.
func (g *Gate) follow(ctx context.Context, entry Entry) (doc followed, err error) {
	path, since := entry.Path, entry.Version
	if !entry.exists() {
		since = entry.Previous
	}
	for {
		if doc.location, err = locationOf(path); err != nil {
			return doc, err
		}
		last, err := g.lastOfDocument(ctx, doc.at, since)
		if err != nil || last.Latest.MovedTo == "" {
			doc.exists = last.exists()
			doc.first = last.first()
			return doc, err
		}
		path, since = last.Latest.MovedTo, last.Latest.Version+1 // A move's two versions stand next to each other.
		doc.whereabouts = whereabouts{from: entry.Path, arrived: since}
	}
}

// lastOfDocument returns the last record that a version's document has at its path, before any other took that.
func (g *Gate) lastOfDocument(ctx context.Context, at names.Path, version uint64) (last record, _ error) {
	head, err := g.readHead(ctx, at)
	if err != nil || head.Born <= version {
		return head, err
	}
	config := jetstream.ConsumerConfig{FilterSubject: g.archive.namespace.Document(at), DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: version}
	var first uint64 // An older document may have been brought back since.
	err = g.archive.scan(ctx, config, func(_ string, r record) {
		if r.seq == version {
			first = r.first()
		}
		if r.isVersion() && first <= r.first() && r.first() <= version && last.Latest.MovedTo == "" {
			last = r
		}
	})
	return last, err
}

// replayUndo returns the results of the revert that has used a batch's idempotency key, or nil if none
// has. It takes their paths from what was stored, because the same plan cannot be made again afterwards.
func (g *Gate) replayUndo(ctx context.Context, b batch, at names.Path) ([]Result, error) {
	landed, err := g.archive.lookUp(ctx, at, b.id)
	if err != nil || !landed.duplicate {
		return nil, err
	}
	last, err := g.archive.get(ctx, names.AllPaths, stream.Query{Seq: landed.last})
	if err != nil {
		return nil, err
	}
	if last.seq == 0 {
		return nil, errReplayGone(landed.last)
	}
	entries, err := g.writtenWith(ctx, last)
	if err != nil {
		return nil, fmt.Errorf("the revert has landed as version %d: %w", landed.last, err)
	}
	for _, entry := range entries {
		b.writes = append(b.writes, write{location: location{path: entry.Path}})
	}
	return g.replay(ctx, b, landed)
}
