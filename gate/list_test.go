package gate_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
)

func listed(listing gate.Listing, err error) (words string) {
	for _, e := range listing.Documents {
		words += fmt.Sprint(e.Operation, " ", e.Path, ", ")
	}
	return fmt.Sprint(words, err)
}

func TestChangesAreListedAndWaitedFor(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	c, ctx := check{t}, t.Context()
	impatient, cancel := context.WithCancel(ctx)
	cancel()
	gone := c.create(a, "in/gone", "")
	c.create(a, "in/kept", "")
	quiet, err := b.Wait(impatient, gate.Query{Prefix: "in/"})
	if err != nil || len(quiet.Documents) != 0 {
		t.Fatalf("got %+v, %v", quiet, err)
	}
	woken := make(chan string)
	go func() { woken <- listed(b.Wait(ctx, gate.Query{Prefix: "in/", Since: quiet.Through})) }()
	c.create(a, "out", "")
	c.refused(gate.Exists)(a.Create(ctx, "in/kept", nil, gate.Options{}))
	time.Sleep(250 * time.Millisecond) // Neither of those may end the wait.
	c.ok(a.Delete(ctx, "in/gone", gate.Options{Base: gone}))
	if got := testkit.Receive(t, woken); got != "delete in/gone, <nil>" {
		t.Errorf("got %s", got)
	}
	if got := listed(a.Find(ctx, gate.Query{Prefix: "in/", Deleted: true})); got != "delete in/gone, create in/kept, <nil>" {
		t.Errorf("got %s", got)
	}
	testkit.OK(t, a.Purge(ctx, "in/kept"))
	if after, err := b.Find(ctx, gate.Query{Prefix: "in/", Since: quiet.Through}); err != nil || *after.Total != 0 {
		t.Errorf("after a purge: %+v, %v", after, err)
	}
}

func TestAPathInAnotherUnicodeFormIsTheSameDocument(t *testing.T) {
	t.Parallel()
	url := startStore(t)
	a, b := connect(t, url, gate.Config{}), connect(t, url, gate.Config{})
	c, ctx := check{t}, t.Context()
	const composed, decomposed, mixed = "\u00e9/\u00fc", "e\u0301/u\u0308", "\u00e9/u\u0308"
	c.create(a, mixed, "a")
	for _, form := range []string{composed, decomposed} {
		c.refused(gate.Exists)(b.Create(ctx, form, nil, gate.Options{}))
		c.ok(b.Append(ctx, form, []byte("b"), gate.Options{}))
	}
	c.holds(a, composed, "abb")

	for round := range 20 {
		errs := together(2, func(i int) error {
			_, err := []*gate.Gate{a, b}[i].Create(ctx, fmt.Sprint(round, []string{composed, decomposed}[i]), nil, gate.Options{})
			return err
		})
		if successes(errs) != 1 {
			t.Fatalf("round %d: %v", round, errs)
		}
	}

	at, _ := names.PathOf(decomposed) // An earlier release would have stored this twin.
	_, err := testkit.Connect(t, url).PublishMsg(ctx, &nats.Msg{Subject: names.Namespace(names.Default).Document(at), Data: []byte("twin")})
	testkit.OK(t, err)
	c.holds(b, decomposed, "twin")
	c.holds(b, mixed, "abb")
	testkit.OK(t, b.Purge(ctx, decomposed))
	if err := b.Purge(ctx, decomposed); !errors.Is(err, gate.ErrNotFound) {
		t.Errorf("a second purge gave %v", err)
	}
	c.holds(a, composed, "abb")

	retry := gate.Options{Base: c.ok(a.Append(ctx, mixed, []byte("c"), gate.Options{})).Version, IdempotencyKey: "k"}
	c.ok(b.Delete(ctx, composed, retry))
	c.ok(b.Delete(ctx, composed, retry))
	c.create(b, decomposed, "new")
	_, err = a.Commit(ctx, gate.Commit{Writes: []gate.Write{creating("x", "")}, DependsOn: []gate.Dependency{{Path: mixed}}})
	c.refused(gate.Exists)(gate.Result{}, err)
}

func TestOnlyAnotherWriterMakesABadAnchorAConflict(t *testing.T) {
	t.Parallel()
	g, _ := twoGates(t, gate.Config{})
	c, ctx := check{t}, t.Context()
	edit := func(agent, old string, base uint64) (gate.Result, error) {
		return g.Edit(ctx, "plan", []gate.Edit{{Old: old, New: "done"}}, gate.Options{Agent: agent, Base: base, Merge: true})
	}
	first := c.create(g, "plan", "task")
	c.ok(edit("ann", "task", 0))
	for _, try := range []struct {
		agent, old string
		base       uint64
		conflict   bool
	}{{"ann", "typo", 0, false}, {"ann", "task", 0, false}, {"ann", "task", first, false}, {"bo", "typo", first, false}, {"bo", "task", 0, true}, {"bo", "task", first, true}} {
		c.refused(gate.NoAnchor)(edit(try.agent, try.old, try.base))
		if trail, _ := g.Log(ctx, "plan", 0, 1); (trail.Entries[0].Outcome() == gate.OutcomeConflict) != try.conflict {
			t.Errorf("%+v is logged as %+v", try, trail.Entries[0])
		}
	}
	c.refused(gate.Oversized)(g.Append(ctx, "plan", []byte(strings.Repeat("x", limits.Document+1)), gate.Options{}))
	if stats, _ := g.Stats(ctx, "", time.Time{}); stats.Total.Refused != 7 || stats.Total.Conflicts != 2 {
		t.Errorf("got %+v", stats.Total)
	}
}
