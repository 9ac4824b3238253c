// Package demo plays scenes against the real product and reports what it measured.
package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/turngate/turngate/gate"
)

const (
	// Agents is how many share the plan.
	Agents = 5
	// Ungated is the prefix that the gate must leave open.
	Ungated = "ungated/"
)

// Row is one policy's result.
type Row struct {
	Policy                    string
	Survived, Units, Refusals int
}

// team is the agents of one run.
type team struct {
	gate  *gate.Gate
	path  string
	units atomic.Int32
	redo  sync.Mutex
}

// policy is how an agent writes its part, once it has read a version of the plan.
type policy func(t *team, ctx context.Context, read gate.Document, agent int) (gate.Result, error)

// Policies runs the agents under each policy.
func Policies(ctx context.Context, g *gate.Gate) (rows []Row, err error) {
	for _, p := range []struct {
		name, path string
		write      policy
	}{
		{"ungated", Ungated + "plan.md", (*team).overwrite},
		{"compare-and-set, losers redo", "cas.md", (*team).compareAndSet},
		{"append", "append.md", (*team).append},
		{"anchored edit", "edit.md", (*team).edit},
		{"three-way merge", "merge.md", (*team).merge},
		{"reserve first", "reserve.md", (*team).reserve},
	} {
		t := &team{gate: g, path: p.path}
		row, err := t.run(ctx, p.write)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.name, err)
		}
		row.Policy = p.name
		rows = append(rows, row)
	}
	return rows, nil
}

func gap(agent int) string { return fmt.Sprintf("(part %d is missing)\n", agent) }

const signature = "written by agent"

// generate stands in for a model, and is what costs a unit.
func (t *team) generate(agent int) string {
	t.units.Add(1)
	return fmt.Sprintln(signature, agent)
}

func (t *team) rewrite(doc gate.Document, agent int) []byte {
	return []byte(strings.Replace(string(doc.Content), gap(agent), t.generate(agent), 1))
}

// run has all agents begin from the same version, which is the worst case.
func (t *team) run(ctx context.Context, write policy) (Row, error) {
	plan := []byte("# Plan\n")
	for i := range Agents {
		plan = fmt.Appendf(plan, "\n## Part %d\n%s", i, gap(i))
	}
	first, err := t.gate.Create(ctx, t.path, plan, gate.Options{})
	if err != nil {
		return Row{}, err
	}
	agents, running := errgroup.WithContext(ctx)
	for i := range Agents {
		agents.Go(func() error {
			_, err := write(t, running, first.Document, i)
			return err
		})
	}
	if err := agents.Wait(); err != nil {
		return Row{}, err
	}
	final, err := t.gate.Get(ctx, t.path)
	stats, statsErr := t.gate.Stats(ctx, t.path, time.Time{})
	return Row{Survived: strings.Count(string(final.Content), signature), Units: int(t.units.Load()), Refusals: stats.Total.Refused}, errors.Join(err, statsErr)
}

func (t *team) overwrite(ctx context.Context, read gate.Document, agent int) (gate.Result, error) {
	return t.gate.Put(ctx, t.path, t.rewrite(read, agent), gate.Options{})
}

func (t *team) compareAndSet(ctx context.Context, read gate.Document, agent int) (gate.Result, error) {
	result, err := t.gate.Put(ctx, t.path, t.rewrite(read, agent), gate.Options{Base: read.Version})
	if !errors.Is(err, gate.ErrConflict) {
		return result, err
	}
	t.redo.Lock()
	defer t.redo.Unlock()
	return t.gate.Update(ctx, t.path, func(_ context.Context, current gate.Document) (gate.Draft, error) {
		return gate.Draft{Content: t.rewrite(current, agent)}, nil
	})
}

func (t *team) append(ctx context.Context, _ gate.Document, agent int) (gate.Result, error) {
	return t.gate.Append(ctx, t.path, []byte(t.generate(agent)), gate.Options{})
}

func (t *team) edit(ctx context.Context, _ gate.Document, agent int) (gate.Result, error) {
	return t.gate.Edit(ctx, t.path, []gate.Edit{{Old: gap(agent), New: t.generate(agent)}}, gate.Options{})
}

func (t *team) merge(ctx context.Context, read gate.Document, agent int) (gate.Result, error) {
	return t.gate.Put(ctx, t.path, t.rewrite(read, agent), gate.Options{Base: read.Version, Merge: true})
}

// reserve reads the plan again once it is the agent's turn.
func (t *team) reserve(ctx context.Context, _ gate.Document, agent int) (gate.Result, error) {
	held, err := t.gate.Reserve(ctx, t.path, "", 0)
	if err != nil {
		return gate.Result{}, err
	}
	current, err := t.gate.Get(ctx, t.path)
	if err != nil {
		return gate.Result{}, err
	}
	return t.gate.Put(ctx, t.path, t.rewrite(current, agent), gate.Options{Base: current.Version, Reservation: held.Token})
}

// LostWrites has two ungated agents each read, think and write, with a coin
// choosing who steps. It returns how many of the trials lost a write.
func LostWrites(ctx context.Context, g *gate.Gate, trials int) (lost int, err error) {
	for trial := range trials {
		final, err := interleave(ctx, g, fmt.Sprint(Ungated, "trial-", trial))
		if err != nil {
			return 0, err
		}
		if len(final.Content) < 2 {
			lost++
		}
	}
	return lost, nil
}

func interleave(ctx context.Context, g *gate.Gate, path string) (gate.Document, error) {
	const read, think, write, done = 0, 1, 2, 3
	var agents [2]struct {
		step int
		doc  gate.Document
	}
	_, err := g.Create(ctx, path, nil, gate.Options{})
	for err == nil && min(agents[0].step, agents[1].step) < done {
		agent := &agents[rand.IntN(len(agents))]
		switch agent.step {
		case read:
			agent.doc, err = g.Get(ctx, path)
		case think:
			agent.doc.Content = append(agent.doc.Content, 'x')
		case write:
			_, err = g.Put(ctx, path, agent.doc.Content, gate.Options{})
		}
		agent.step++
	}
	if err != nil {
		return gate.Document{}, err
	}
	return g.Get(ctx, path)
}
