package gate_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
)

func TestARefusedRepairIsNoConflict(t *testing.T) {
	t.Parallel()
	g, _ := twoGates(t, gate.Config{})
	c, ctx := check{t}, t.Context()
	first := c.create(g, "price", "10\n")
	second := c.ok(g.Put(ctx, "price", []byte("20\n"), gate.Options{Base: first})).Version
	c.ok(g.Put(ctx, "price", []byte("30\n"), gate.Options{Base: second}))
	c.create(g, "old", "")
	moved := c.ok(g.Move(ctx, "old", "new", gate.Options{})).Version
	c.create(g, "old", "")

	c.refused(gate.Overlap)(g.Revert(ctx, "price", second, gate.Options{Agent: "ann"}))
	c.refused(gate.Exists)(g.Revert(ctx, "new", moved, gate.Options{Agent: "ann"}))
	c.refused(gate.Stale)(g.Put(ctx, "price", nil, gate.Options{Base: first, Agent: gate.ConsoleAgent}))
	c.refused(gate.Stale)(g.Put(ctx, "price", nil, gate.Options{Base: first, Agent: "ann"}))
	if stats, err := g.Stats(ctx, "", time.Time{}); err != nil || stats.Total.Refused != 4 || stats.Total.Conflicts != 1 {
		t.Errorf("got %+v, %v; want 4 refusals, of which 1 is a conflict", stats.Total, err)
	}
}

// outcomes counts entries by their outcome.
type outcomes map[gate.Outcome]int

func (o outcomes) expect(t *testing.T, got gate.Tally) {
	t.Helper()
	refused := o[gate.OutcomeRefused] + o[gate.OutcomeConflict]
	if got.Accepted != o[gate.OutcomeAccepted] || got.Merged != o[gate.OutcomeMerged] || got.Conflicts != o[gate.OutcomeConflict] ||
		got.Refused != refused || got.Attempts != got.Accepted+got.Merged+refused {
		t.Errorf("the figures are %+v, and the entries %v", got, o)
	}
}

func TestTheFiguresEqualACountOfTheLog(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			observed := make(chan gate.Entry, 1000)
			a, b := twoGates(t, gate.Config{Observe: func(e gate.Entry) { observed <- e }})
			paths, agents := []string{"a", "b", "c"}, []string{"ann", "bob", gate.ConsoleAgent}
			testkit.OK(t, errors.Join(together(len(agents), func(i int) error {
				return writeAtRandom(t, []*gate.Gate{a, b}[i%2], rand.New(rand.NewPCG(seed, uint64(i))), agents[i], paths)
			})...))

			total, named := outcomes{}, map[string]outcomes{}
			for _, name := range append(agents, paths...) {
				named[name] = outcomes{}
			}
			for _, path := range paths {
				history, err := a.History(t.Context(), path, gate.HistoryQuery{Limit: 500})
				testkit.OK(t, err)
				for _, r := range history.Entries {
					if r.Path == path { // The others are from before a move, and count under the path that they have.
						total[r.Outcome]++
						named[path][r.Outcome]++
						named[r.Agent][r.Outcome]++
					}
				}
			}
			if len(total) != 4 || named[gate.ConsoleAgent][gate.OutcomeConflict] > 0 {
				t.Errorf("want every outcome, and no conflict of the console's: %v", named)
			}
			stats, err := b.Stats(t.Context(), "", time.Time{})
			testkit.OK(t, err)
			total.expect(t, stats.Total)
			for _, tally := range append(stats.Documents, stats.Agents...) {
				named[tally.Name].expect(t, tally)
			}
			metrics := outcomes{}
			for len(observed) > 0 {
				metrics[(<-observed).Outcome()]++
			}
			metrics.expect(t, stats.Total)
		})
	}
}

// writeAtRandom makes writes of every kind, on the last version of each path that the agent itself has written.
func writeAtRandom(t *testing.T, g *gate.Gate, random *rand.Rand, agent string, paths []string) error {
	ctx, seen := t.Context(), map[string]uint64{}
	for i := range 50 {
		path, other := paths[i%len(paths)], paths[(i+1)%len(paths)]
		line := fmt.Appendln(nil, random.IntN(4))
		blind := gate.Options{Agent: agent}
		based := gate.Options{Agent: agent, Base: seen[path], Merge: random.IntN(2) == 0}
		writes := []func() (gate.Result, error){
			func() (gate.Result, error) { return g.Create(ctx, path, line, blind) },
			func() (gate.Result, error) { return g.Create(ctx, path, nil, blind) },
			func() (gate.Result, error) { return g.Append(ctx, path, line, blind) },
			func() (gate.Result, error) { return g.Append(ctx, path, line, based) },
			func() (gate.Result, error) { return g.Put(ctx, path, line, based) },
			func() (gate.Result, error) { return g.Edit(ctx, path, []gate.Edit{{Old: string(line)}}, blind) },
			func() (gate.Result, error) { return g.Delete(ctx, path, gate.Options{Agent: agent, Base: seen[path]}) },
			func() (gate.Result, error) { return g.Move(ctx, path, other, blind) },
			func() (gate.Result, error) { return g.Revert(ctx, path, seen[path], blind) },
			func() (gate.Result, error) {
				_, err := g.Commit(ctx, gate.Commit{Agent: agent, DependsOn: []gate.Dependency{{Path: other, Version: seen[other]}},
					Writes: []gate.Write{{Operation: gate.OpAppend, Path: path, Content: line}}})
				return gate.Result{}, err
			},
		}
		result, err := writes[random.IntN(len(writes))]()
		if errors.Is(err, gate.ErrUnavailable) {
			return err
		}
		seen[result.Path] = result.Version
	}
	return nil
}
