package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/turngate/turngate/gate/internal/change"
)

// Revert undoes what one version changed, and keeps the changes since, as a merge does. It needs no base, and follows
// the document if that has been moved. Reverting a delete brings the document back, reverting a create deletes it, and
// reverting a move moves it back.
func (g *Gate) Revert(ctx context.Context, path string, version uint64, o Options) (Result, error) {
	w, err := g.prepare(ctx, Write{Operation: OpRevert, Path: path, Reverts: version, Options: o})
	if err != nil {
		return Result{}, err
	}
	var b batch
	if o.IdempotencyKey != "" {
		b.id = digest(string(w.at), o.IdempotencyKey)
		b.request = w.digest()
	}
	found, err := g.readReverted(ctx, path, version)
	if err != nil {
		return Result{}, err
	}
	entry := found.entry(found.path)
	if to := entry.MovedTo; to != "" { // The version that arrived stands for the move.
		entry = Entry{Path: to, Version: version + 1, Operation: OpMove, MovedFrom: entry.Path}
	}
	return only(g.undo(ctx, b, w, []Entry{entry}))
}

// readReverted returns the version that a revert names, without its content.
func (g *Gate) readReverted(ctx context.Context, path string, version uint64) (placed, error) {
	if version == 0 {
		return placed{}, errNothingNamed
	}
	return g.findVersion(ctx, path, version)
}

var errNothingNamed = invalid(errors.New("the revert names no version; take one from the document's log"))

// whereabouts is where the document of some version is now, or was last.
type whereabouts struct {
	// from is the version's own path, and arrived the last move since. Both are zero if there was none.
	from    string
	arrived uint64
	// first is the document's first version at that path, which tells it from others that have had the path. It is 0 if unknown.
	first uint64
}

// revertedPath returns the path that the version to undo was written at.
func (w write) revertedPath() string { return cmp.Or(w.followed.from, w.path) }

// undoing is the version that a revert undoes, and the one before it, which is zero for a create.
type undoing struct{ version, before record }

func (g *Gate) readUndoing(ctx context.Context, path string, version uint64) (u *undoing, err error) {
	if version == 0 {
		return nil, errNothingNamed
	}
	u = &undoing{}
	if u.version, err = g.readVersion(ctx, path, version); err != nil {
		return nil, err
	}
	switch undone := u.version.Latest; {
	case undone.MovedTo != "" || undone.MovedFrom != "":
		err = invalid(fmt.Errorf("version %d is a move; in a commit, move the document back instead", version))
	case undone.Previous > 0:
		u.before, err = g.readVersion(ctx, path, undone.Previous)
	}
	return u, err
}

// restores reports whether the revert brings a deleted document back, and removes whether it takes a new one away.
func (u *undoing) restores() bool { return u != nil && !u.version.exists() }
func (u *undoing) removes() bool  { return u != nil && !u.before.exists() }

// merge takes the version's change out of a content that has changed since.
func (u *undoing) merge(content string) (string, error) {
	if u.removes() {
		return "", fmt.Errorf("%w: version %d created the document, and it has changed since", change.ErrOverlap, u.version.seq)
	}
	return change.Undo(u.version.content, content, u.before.content)
}

// executable returns the bit without the version's change.
func (u *undoing) executable(now bool) bool {
	if u.restores() || u.version.Latest.Executable != u.before.Latest.Executable {
		return u.before.Latest.Executable
	}
	return now
}
