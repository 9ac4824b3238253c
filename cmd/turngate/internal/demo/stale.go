package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/turngate/turngate/gate"
)

// report is a document that an agent computes from others.
type report struct {
	path    string
	sources []string
}

// reports are in an order in which each comes after its sources.
var reports = []report{
	{"summaries/venue.md", []string{"notes/venue.md"}},
	{"summaries/food.md", []string{"notes/food.md"}},
	{"summaries/talks.md", []string{"notes/talks.md"}},
	{"budget.md", []string{"summaries/venue.md", "summaries/food.md"}},
	{"programme.md", []string{"summaries/talks.md"}},
	{"briefing.md", []string{"budget.md", "programme.md"}},
}

// Trace is what became of some reports when one note under them changed.
type Trace struct {
	Reports int `json:"reports"`
	// Before and After are the top report, around its refresh.
	Before string `json:"before"`
	After  string `json:"after"`
	// Stale is what the gate listed, and Changes what it said of the top report.
	Stale   []gate.Entry        `json:"stale"`
	Changes []gate.SourceChange `json:"changes"`
	// Redone is the reports that were computed again, and StillStale how many the gate listed then.
	Redone     []string `json:"redone"`
	StillStale int      `json:"still_stale"`
}

// PlayStale writes reports from notes, changes a note, and then computes again only what the gate calls stale.
func PlayStale(ctx context.Context, g *gate.Gate) (t Trace, err error) {
	if err := writeReports(ctx, g); err != nil {
		return t, err
	}
	if _, err := g.Edit(ctx, "notes/venue.md", []gate.Edit{{Old: "900", New: "1400"}}, gate.Options{Agent: "bob"}); err != nil {
		return t, err
	}
	top := reports[len(reports)-1].path
	stale, listErr := g.Wait(ctx, gate.Query{Stale: true})
	before, readErr := g.Get(ctx, top)
	provenance, sourcesErr := g.Sources(ctx, top, before.Version)
	if err := errors.Join(listErr, readErr, sourcesErr); err != nil {
		return t, err
	}
	t = Trace{Reports: len(reports), Before: string(before.Content), Stale: stale.Documents, Changes: provenance.Changes}
	for _, r := range reports {
		if !slices.ContainsFunc(stale.Documents, func(e gate.Entry) bool { return e.Path == r.path }) {
			continue
		}
		if err := r.compute(ctx, g); err != nil {
			return t, err
		}
		t.Redone = append(t.Redone, r.path)
	}
	after, readErr := g.Get(ctx, top)
	left, listErr := g.Find(ctx, gate.Query{Stale: true})
	t.After = string(after.Content)
	t.StillStale = len(left.Documents)
	return t, errors.Join(readErr, listErr)
}

func writeReports(ctx context.Context, g *gate.Gate) error {
	for path, note := range map[string]string{
		"notes/venue.md": "The hall costs 900.\nWe saw three others.\n",
		"notes/food.md":  "Lunch costs 600.\nA third is vegetarian.\n",
		"notes/talks.md": "There are 8 talks.\nTwo need a projector.\n",
	} {
		if _, err := g.Create(ctx, path, []byte(note), gate.Options{Agent: "ann"}); err != nil {
			return err
		}
	}
	for _, r := range reports {
		if err := r.compute(ctx, g); err != nil {
			return fmt.Errorf("%s: %w", r.path, err)
		}
	}
	return nil
}

// compute writes a report. Its stand-in for a model joins the first lines of the sources.
func (r report) compute(ctx context.Context, g *gate.Gate) error {
	_, err := g.Transact(ctx, func(ctx context.Context, tx *gate.Tx) error {
		var lines []string
		for _, path := range r.sources {
			source, err := tx.Get(ctx, path)
			if err != nil {
				return err
			}
			first, _, _ := strings.Cut(string(source.Content), "\n")
			lines = append(lines, first)
		}
		_, err := tx.Get(ctx, r.path) // A put replaces only what has been read.
		tx.Agent = "summariser"
		tx.Put(r.path, []byte(strings.Join(lines, " ")))
		return err
	})
	return err
}
