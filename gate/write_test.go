package gate_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
)

func TestAStaleWriteIsRefusedWithWhatChanged(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	c, ctx := check{t}, t.Context()
	old := c.create(a, "plan.md", "# plan\n")
	c.ok(b.Append(ctx, "plan.md", []byte("venue\n"), gate.Options{Agent: "bob"}))
	newest := c.ok(b.Append(ctx, "plan.md", []byte("food\n"), gate.Options{Agent: "cat"})).Version

	r := c.refused(gate.Stale)(a.Put(ctx, "plan.md", []byte("mine"), gate.Options{Base: old}))
	if r.Version != newest || !slices.Equal(r.ChangedBy, []string{"cat", "bob"}) || !strings.HasSuffix(r.Diff, " # plan\n+venue\n+food\n") || !errors.Is(&r, gate.ErrConflict) {
		t.Errorf("got %#v", r)
	}
	c.refused(gate.Stale)(a.Delete(ctx, "plan.md", gate.Options{Base: old, Merge: true}))
	c.refused(gate.Stale)(a.Append(ctx, "plan.md", []byte("x"), gate.Options{Base: old}))
	c.refused(gate.Stale)(a.Put(ctx, "plan.md", nil, gate.Options{Base: 9999, Merge: true}))
	c.refused(gate.NoBase)(a.Put(ctx, "plan.md", nil, gate.Options{}))
	c.refused(gate.NoBase)(a.Delete(ctx, "plan.md", gate.Options{}))
	c.refused(gate.NoBase)(a.MergePatch(ctx, "plan.md", []byte("{}"), gate.Options{}))
	if r := c.refused(gate.NoAnchor)(a.Edit(ctx, "plan.md", []gate.Edit{{Old: "venue", New: "hall"}, {Old: "drink"}}, gate.Options{})); r.Diff != "" {
		t.Errorf("an edit that never fitted has the diff %s", r.Diff)
	}
	if r := c.refused(gate.NoAnchor)(a.Edit(ctx, "plan.md", []gate.Edit{{Old: "n"}}, gate.Options{})); !strings.Contains(r.Diff, "+venue") {
		t.Errorf("got %#v", r)
	}
	c.holds(a, "plan.md", "# plan\nvenue\nfood\n")

	c.ok(b.Append(ctx, "plan.md", []byte(strings.Repeat("é\n", 50_000)), gate.Options{}))
	if r := c.refused(gate.Stale)(a.Put(ctx, "plan.md", nil, gate.Options{Base: old})); !r.DiffCut || len(r.Diff) > 4200 {
		t.Errorf("the diff has %d bytes", len(r.Diff))
	}
}

func TestOnlyOneOfManyCreatesOrClaimsWins(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	gates, ctx := []*gate.Gate{a, b}, t.Context()
	creates := together(8, func(i int) error {
		_, err := gates[i%2].Create(ctx, "task.json", []byte(`{"owner":null}`), gate.Options{})
		return err
	})
	task, err := a.Get(ctx, "task.json")
	testkit.OK(t, err)
	claims := together(8, func(i int) error {
		_, err := gates[i%2].MergePatch(ctx, "task.json", []byte(`{"owner":"worker"}`), gate.Options{Base: task.Version, Agent: "worker"})
		return err
	})
	if successes(creates) != 1 || successes(claims) != 1 {
		t.Errorf("creates: %v\nclaims: %v", creates, claims)
	}
}

func TestChangesToDifferentPartsAllLand(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	c, ctx, gates := check{t}, t.Context(), []*gate.Gate{a, b}
	const before, after = "\uFEFFa0\r\na1\r\na2\r\na3\r\na4\r\na5", "\uFEFFb0\r\nb1\r\nb2\r\nb3\r\nb4\r\nb5"
	c.create(a, "edited", before)
	merged, patched := c.create(a, "merged", before), c.create(a, "patched", `{"0":0,"1":0,"2":0,"3":0,"4":0,"5":0}`)
	testkit.OK(t, errors.Join(together(6, func(i int) error {
		g, edit := gates[i%2], gate.Edit{Old: fmt.Sprint("a", i), New: fmt.Sprint("b", i)}
		_, editErr := g.Edit(ctx, "edited", []gate.Edit{edit}, gate.Options{})
		_, mergeErr := g.Put(ctx, "merged", []byte(strings.Replace(before, edit.Old, edit.New, 1)), gate.Options{Base: merged, Merge: true})
		_, patchErr := g.JSONPatch(ctx, "patched", fmt.Appendf(nil, `[{"op":"replace","path":"/%d","value":1}]`, i), gate.Options{Base: patched})
		return errors.Join(editErr, mergeErr, patchErr)
	})...))
	c.holds(b, "edited", after)
	c.holds(b, "merged", after)
	c.holds(b, "patched", `{"0":1,"1":1,"2":1,"3":1,"4":1,"5":1}`)
}

func TestAWriteOnTopOfOthersShowsThem(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	c, ctx := check{t}, t.Context()
	seen := c.create(a, "plan", "one\n")
	c.ok(b.Append(ctx, "plan", []byte("two\n"), gate.Options{}))
	got := c.ok(a.Edit(ctx, "plan", []gate.Edit{{Old: "one", New: "1"}}, gate.Options{Base: seen, Merge: true}))
	if !got.Merged || string(got.Content) != "1\ntwo\n" || !strings.HasSuffix(got.Changes, "+two\n") {
		t.Errorf("got %+v", got)
	}
}

func TestValidJSONStaysValid(t *testing.T) {
	t.Parallel()
	g, _ := twoGates(t, gate.Config{})
	c, ctx := check{t}, t.Context()
	doc := func(first, last string) []byte {
		return []byte("{\n" + first + "\"a\": 1,\n\"b\": 2,\n" + last + "\"c\": 3\n}\n")
	}
	base := c.create(g, "a.json", string(doc("", "")))
	c.ok(g.Put(ctx, "a.json", doc("\"k\": 1,\n", ""), gate.Options{Base: base}))
	c.refused(gate.Overlap)(g.Put(ctx, "a.json", doc("", "\"k\": 2,\n"), gate.Options{Base: base, Merge: true}))
	c.refused(gate.Inapplicable)(g.Append(ctx, "a.json", []byte("x"), gate.Options{}))
	c.refused(gate.Inapplicable)(g.Edit(ctx, "a.json", []gate.Edit{{Old: "}"}}, gate.Options{}))
}

func TestADeleteIsAVersion(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	c, ctx := check{t}, t.Context()
	first := c.create(a, "plan", "a\n")
	deleted := c.ok(b.Delete(ctx, "plan", gate.Options{Base: first})).Version
	if _, err := a.Get(ctx, "plan"); !errors.Is(err, gate.ErrNotFound) {
		t.Errorf("after the delete: %v", err)
	}
	c.refused(gate.Deleted)(a.Put(ctx, "plan", nil, gate.Options{Base: first}))
	c.refused(gate.Deleted)(a.Put(ctx, "plan", nil, gate.Options{Base: deleted}))
	c.refused(gate.Missing)(a.Append(ctx, "plan", []byte("x"), gate.Options{}))
	other := c.create(b, "other", "x")
	c.create(a, "plan", "a\n")
	c.refused(gate.Stale)(a.Put(ctx, "plan", []byte("a\nb\n"), gate.Options{Base: first, Merge: true}))
	if doc, err := b.GetVersion(ctx, "plan", first); err != nil || string(doc.Content) != "a\n" || doc.Agent != "creator" {
		t.Errorf("the first version is %+v, %v", doc, err)
	}
	for _, version := range []uint64{0, deleted, other, 9999} {
		if _, err := b.GetVersion(ctx, "plan", version); !errors.Is(err, gate.ErrNotFound) {
			t.Errorf("version %d: %v", version, err)
		}
	}
}

func TestUngatedPathsNeedNoBase(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{Ungated: []string{"", "scratch/"}})
	c, ctx := check{t}, t.Context()
	first := c.ok(a.Put(ctx, "scratch/a", []byte("1"), gate.Options{})).Version
	c.ok(b.Put(ctx, "scratch/a", []byte("2"), gate.Options{}))
	c.refused(gate.Stale)(a.Put(ctx, "scratch/a", []byte("3"), gate.Options{Base: first}))
	c.refused(gate.NoBase)(a.Put(ctx, "scratchy", nil, gate.Options{}))
	c.holds(a, "scratch/a", "2")
	c.ok(a.Delete(ctx, "scratch/a", gate.Options{}))
}

func retriesAreAppliedOnce(t *testing.T, a, b *gate.Gate) {
	c, ctx := check{t}, t.Context()
	var base uint64
	for key, write := range []func(*gate.Gate, gate.Options) (gate.Result, error){
		func(g *gate.Gate, o gate.Options) (gate.Result, error) { return g.Create(ctx, "doc", []byte("a"), o) },
		func(g *gate.Gate, o gate.Options) (gate.Result, error) {
			o.Base = base
			return g.Put(ctx, "doc", []byte("b"), o)
		},
		func(g *gate.Gate, o gate.Options) (gate.Result, error) { return g.Append(ctx, "doc", []byte("c"), o) },
		func(g *gate.Gate, o gate.Options) (gate.Result, error) {
			return g.Edit(ctx, "doc", []gate.Edit{{Old: "b", New: "d"}}, o)
		},
	} {
		results, options := make([]gate.Result, 4), gate.Options{IdempotencyKey: fmt.Sprint("key\r\n", key)}
		testkit.OK(t, errors.Join(together(4, func(i int) (err error) {
			results[i], err = write([]*gate.Gate{a, b}[i%2], options)
			return err
		})...))
		later := c.ok(a.Append(ctx, "doc", []byte("."), gate.Options{})).Version
		again := c.ok(write(b, options))
		if !again.Replayed || slices.ContainsFunc(results, func(r gate.Result) bool { return r.Version != again.Version }) {
			t.Fatalf("write %d: %+v, then %+v", key, results, again)
		}
		base = later
	}
	c.holds(b, "doc", "d.c..")
	if _, err := a.Append(ctx, "doc", []byte("other"), gate.Options{IdempotencyKey: "key\r\n2"}); !errors.Is(err, gate.ErrKeyReused) {
		t.Errorf("another write under a used key: %v", err)
	}
	if _, err := a.Append(ctx, "doc", []byte("c"), gate.Options{IdempotencyKey: "key\r\n2", Agent: "another"}); !errors.Is(err, gate.ErrKeyReused) {
		t.Errorf("another agent under a used key: %v", err)
	}
	c.refused(gate.Stale)(a.Put(ctx, "doc", nil, gate.Options{Base: 1, IdempotencyKey: "refused"}))
	c.ok(a.Put(ctx, "doc", nil, gate.Options{Base: base, IdempotencyKey: "refused"}))
}

func TestRetriesAreAppliedOnce(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	retriesAreAppliedOnce(t, a, b)
}

func TestBadInputChangesNothing(t *testing.T) {
	t.Parallel()
	g, _ := twoGates(t, gate.Config{})
	c, ctx := check{t}, t.Context()
	for _, path := range []string{"", "/a", "a/", "a//b", "../a", "a/./b", `a\b`, "a\nb", "\xff", strings.Repeat("x", 513), strings.Repeat("a/", 16) + "a"} {
		if _, err := g.Create(ctx, path, nil, gate.Options{}); !errors.Is(err, gate.ErrInvalid) {
			t.Errorf("the path %q: %v", path, err)
		}
	}
	for _, o := range []gate.Options{{Agent: "a\r\nb"}, {Tokens: new(-1)}, {IdempotencyKey: strings.Repeat("k", 257)}, {Base: 1}} {
		if _, err := g.Create(ctx, "a", nil, o); !errors.Is(err, gate.ErrInvalid) {
			t.Errorf("%+v: %v", o, err)
		}
	}
	if _, err := g.Create(ctx, "a", make([]byte, limits.Document+1), gate.Options{}); !errors.Is(err, gate.ErrTooLarge) {
		t.Errorf("an oversized document: %v", err)
	}
	full := strings.Repeat("\x00\xff", limits.Document/2)
	if version := c.create(g, "a", full); version != 3+limits.Document/limits.Piece { // The oversized write is in the audit trail.
		t.Errorf("%d entries were stored before it", version-1)
	}
	c.refused(gate.Oversized)(g.Append(ctx, "a", []byte("x"), gate.Options{}))
	c.holds(g, "a", full)
}

func TestUpdateGivesUpOrStops(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	c, computed := check{t}, 0
	c.create(a, "hot", "")
	_, err := a.Update(t.Context(), "hot", func(ctx context.Context, doc gate.Document) (gate.Draft, error) {
		if computed++; len(doc.Content) != computed-1 {
			t.Errorf("computation %d saw %q", computed, doc.Content)
		}
		_, err := b.Append(ctx, "hot", []byte("x"), gate.Options{})
		return gate.Draft{Content: []byte("tidy")}, err
	})
	if !errors.Is(err, gate.ErrConflict) || computed != 10 {
		t.Errorf("after %d computations: %v", computed, err)
	}
	_, err = a.Update(t.Context(), "hot", func(context.Context, gate.Document) (gate.Draft, error) { return gate.Draft{}, errors.ErrUnsupported })
	if !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
	c.holds(a, "hot", "xxxxxxxxxx")
}
