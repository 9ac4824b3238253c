package gate

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/turngate/turngate/internal/kit/diff"
	"github.com/turngate/turngate/internal/limits"
)

// Difference is a unified diff between two versions.
type Difference struct {
	From uint64 `json:"from"`
	To   uint64 `json:"to"`
	Diff string `json:"diff"`
	// Cut says that Diff ends early, at 128 KiB.
	Cut bool `json:"cut,omitempty"`
	// Added and Removed count the lines of the whole diff, also if it is cut.
	Added   int `json:"added,omitempty"`
	Removed int `json:"removed,omitempty"`
}

// Diff compares two versions. If to is 0 it is the latest, and if from is 0 it is the one before.
func (g *Gate) Diff(ctx context.Context, path string, from, to uint64) (Difference, error) {
	return g.diff(ctx, path, from, to, limits.Diff)
}

// DiffUncut is [Gate.Diff] at any length.
func (g *Gate) DiffUncut(ctx context.Context, path string, from, to uint64) (Difference, error) {
	return g.diff(ctx, path, from, to, math.MaxInt)
}

func (g *Gate) diff(ctx context.Context, path string, from, to uint64, limit int) (Difference, error) {
	if to == 0 {
		current, err := g.Get(ctx, path)
		if err != nil {
			return Difference{}, err
		}
		to = current.Version
	}
	newer, err := g.readVersion(ctx, path, to)
	var older record
	if from = cmp.Or(from, newer.predecessor()); err == nil && from > 0 {
		older, err = g.readVersion(ctx, path, from)
	}
	if err != nil {
		return Difference{}, err
	}
	d := Difference{From: from, To: to}
	d.Diff, d.Cut = difference(older, newer, limit)
	added, removed, _ := diff.Lines(older.content, newer.content)
	d.Added, d.Removed = len(added), len(removed)
	return d, nil
}

func difference(from, to record, limit int) (_ string, cut bool) {
	name := func(r record) string {
		if r.Latest.Version == 0 {
			return "nothing"
		}
		return fmt.Sprint("version ", r.Latest.Version)
	}
	return diff.Unified(name(from), name(to), from.content, to.content, limit)
}
