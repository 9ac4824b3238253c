package worker

import (
	"fmt"
	"slices"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder"
)

// storedEffects checks the effects, which may be nil, and returns them in the log's form.
// Its error fails the turn, since a reply must not go out without its effects.
func storedEffects(e *responder.Effects) (stored journal.Effects, err error) {
	if e == nil {
		return stored, nil
	}
	if err := journal.CheckJSON(e.State, limits.State); err != nil {
		return stored, fmt.Errorf("the state: %w", err)
	}
	stored.State = e.State
	if e.Pause != nil {
		if e.Pause.For < 0 {
			return stored, fmt.Errorf("the pause is for %v; give a time ahead, or none", e.Pause.For)
		}
		stored.Pause = &e.Pause.For
	}
	if w := e.Wake; w != nil {
		if w.After <= 0 || w.After > limits.WakeAfter || len(w.Note) > limits.ClaimNote {
			return stored, fmt.Errorf("a wake-up needs a time above 0 and up to %v, and a note of up to %d bytes", limits.WakeAfter, limits.ClaimNote)
		}
		stored.Wake = (*journal.WakeRequest)(w)
	}
	if e.Commit != nil && len(e.Commit.Writes)+len(e.Commit.DependsOn) > 0 {
		stored.Commit = outlineOf(*e.Commit)
	}
	return stored, nil
}

func outlineOf(c gate.Commit) *journal.Outline {
	var outline journal.Outline
	for _, w := range c.Writes[:min(len(c.Writes), limits.OutlinePaths)] {
		outline.Writes = append(outline.Writes, journal.Document{Operation: text.Line(string(w.Operation), limits.Label), Path: text.Line(w.Path, limits.DocumentPath)})
	}
	for _, d := range c.DependsOn[:min(len(c.DependsOn), limits.OutlinePaths)] {
		outline.DependsOn = append(outline.DependsOn, journal.Document{Path: text.Line(d.Path, limits.DocumentPath)})
	}
	return &outline
}

// withCost puts the draft's usage into the audit trail, unless the commit reports tokens of its own.
// An estimate stays out, since the trail could not mark it as one.
func withCost(c gate.Commit, usage *responder.Usage) gate.Commit {
	reported := c.Tokens != nil || slices.ContainsFunc(c.Writes, func(w gate.Write) bool { return w.Tokens != nil })
	if usage != nil && !usage.Estimated && !reported {
		c.Tokens = new(min(max(usage.Input+usage.Output, 0), limits.Tokens))
	}
	return c
}
