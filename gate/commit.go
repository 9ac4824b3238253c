package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/turngate/turngate/internal/limits"
)

// Commit is writes that land together or not at all, and only while the versions that they depend on are current.
type Commit struct {
	// Writes may name each path once.
	Writes []Write
	// DependsOn is stored as the sources of the versions that it makes, which are stale once one of those changes.
	DependsOn []Dependency
	// Agent is for the writes that name none. Tokens is what the whole cost.
	Agent  string
	Tokens *int
	// IdempotencyKey makes a retry safe. It is one for the whole, so a write may have none of its own.
	IdempotencyKey string
}

// Dependency is a version that a commit was computed from. Version 0 means that there was no such document.
type Dependency struct {
	Path    string `json:"path"`
	Version uint64 `json:"version"`
}

// Refusals is the error of a commit that was refused. It has one for each path that is in the way: those of its writes, and then the others.
type Refusals []*Refusal

// Error names the paths, and explains the first refusal. It is empty if there is none, as for a turn's first draft.
func (rs Refusals) Error() string {
	if len(rs) == 0 {
		return ""
	}
	const named = 20
	var paths []string
	for _, r := range rs[:min(len(rs), named)] {
		paths = append(paths, r.Path)
	}
	if paths[0] == "" { // It is a turn's commit, and malformed.
		return "nothing of the commit was written: " + rs[0].Cause
	}
	if len(rs) > named {
		paths = append(paths, fmt.Sprintf("%d more", len(rs)-named))
	}
	return fmt.Sprintf("nothing of the commit was written, because of %s; %v", strings.Join(paths, ", "), rs[0])
}

// Unwrap returns the first refusal, which stands for the whole, or nil if there is none.
func (rs Refusals) Unwrap() error {
	if len(rs) == 0 {
		return nil
	}
	return rs[0]
}

// Commit makes all of its writes, and returns their results in order, or makes none. Each write follows
// the same rules as it does alone. If any is refused, or a dependency is no longer current, the error is [Refusals].
func (g *Gate) Commit(ctx context.Context, c Commit) ([]Result, error) {
	results, err := g.commit(ctx, c)
	if errors.Is(err, errTooManyBytes) || errors.Is(err, errTooManyPaths) {
		first := c.Writes[0]
		first.Agent, first.Tokens = cmp.Or(first.Agent, c.Agent), c.Tokens
		_ = g.RecordRefusal(ctx, first, Oversized) // The caller is told, whether or not it could be recorded.
	}
	return results, err
}

func (g *Gate) commit(ctx context.Context, c Commit) ([]Result, error) {
	if len(c.Writes) == 0 {
		return nil, invalid(errors.New("the commit has no writes; send at least one"))
	}
	b, err := g.batchOf(ctx, c)
	if err != nil {
		return nil, err
	}
	if results, err := g.replayIfLanded(ctx, b); results != nil || err != nil { // A retry need not send it all again.
		return results, err
	}
	return g.apply(ctx, b)
}

func (g *Gate) batchOf(ctx context.Context, c Commit) (b batch, _ error) {
	if err := c.validate(); err != nil {
		return b, err
	}
	b.tokens = c.Tokens
	for i, w := range c.Writes {
		w.Agent = cmp.Or(w.Agent, c.Agent)
		if err := g.add(ctx, &b, w); err != nil {
			return b, fmt.Errorf("write %d: %w", i+1, err)
		}
	}
	for i, d := range c.DependsOn {
		if err := g.add(ctx, &b, Write{Operation: OpRead, Path: d.Path, Options: Options{Base: d.Version, Agent: c.Agent}}); err != nil {
			return b, fmt.Errorf("dependency %d: %w", i+1, err)
		}
	}
	b.name()
	if c.IdempotencyKey != "" {
		b.id = digest("a commit", "", c.IdempotencyKey)
		b.request = b.digest()
	}
	return b, b.validate()
}

// add appends a write to a batch.
func (g *Gate) add(ctx context.Context, b *batch, request Write) error {
	w, err := g.prepare(ctx, request)
	if err != nil {
		return err
	}
	if w.op != OpMove {
		b.writes = append(b.writes, w)
		return nil
	}
	to, err := g.locateNew(ctx, request.To)
	if err != nil {
		return err
	}
	b.writes = append(b.writes, w.moving(to)...)
	return nil
}

func (c Commit) validate() error {
	if max(len(c.Writes), len(c.DependsOn)) > limits.CommitPaths {
		return errTooManyPaths
	}
	size := 0
	for i, w := range c.Writes {
		if w.IdempotencyKey != "" || w.Operation == OpRead {
			return invalid(fmt.Errorf("write %d is a read, or has an idempotency key; name a read as a dependency, and give the commit one key", i+1))
		}
		size += len(w.Content)
	}
	if size > limits.Commit {
		return errTooManyBytes
	}
	return Options{Agent: c.Agent, Tokens: c.Tokens, IdempotencyKey: c.IdempotencyKey}.validate()
}

var (
	errTooManyPaths = fmt.Errorf("%w: at most %d documents may be named at once; split the request", ErrTooLarge, limits.CommitPaths)
	errTooManyBytes = fmt.Errorf("%w: the documents have over %d bytes in all; split the request", ErrTooLarge, limits.Commit)
)
