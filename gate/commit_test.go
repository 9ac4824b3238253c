package gate_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
)

func putting(path, content string, base uint64) gate.Write {
	return gate.Write{Operation: gate.OpPut, Path: path, Content: []byte(content), Options: gate.Options{Base: base}}
}

func creating(path, content string) gate.Write {
	return gate.Write{Operation: gate.OpCreate, Path: path, Content: []byte(content)}
}

func (c check) lacks(g *gate.Gate, path string) {
	c.Helper()
	if doc, err := g.Get(c.Context(), path); !errors.Is(err, gate.ErrNotFound) {
		c.Fatalf("%s holds %q, %v", path, doc.Content, err)
	}
}

func TestARefusedCommitNamesEveryStalePathAndWritesNothing(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	c, ctx := check{t}, t.Context()
	source, other, same := c.create(a, "source", "one\n"), c.create(a, "other", "x\n"), c.create(a, "same", "s")
	c.ok(b.Append(ctx, "source", []byte("two\n"), gate.Options{Agent: "bo"}))
	c.ok(b.Put(ctx, "other", []byte("y\n"), gate.Options{Base: other}))
	c.create(b, "absent", "here")
	_, err := a.Commit(ctx, gate.Commit{
		Writes:    []gate.Write{creating("summary", "one line"), putting("other", "z\n", other)},
		DependsOn: []gate.Dependency{{Path: "source", Version: source}, {Path: "same", Version: same}, {Path: "absent"}, {Path: "never"}, {Path: "other", Version: other}},
		Agent:     "ann", Tokens: new(70),
	})
	refusals, _ := errors.AsType[gate.Refusals](err)
	var got []string
	for _, r := range refusals {
		got = append(got, fmt.Sprint(r.Path, " ", r.Reason, " ", r.Diff[strings.LastIndexByte(r.Diff, '+'):][:2]))
	}
	if want := []string{"other stale +y", "source stale +t", "absent exists +h"}; !slices.Equal(got, want) || !errors.Is(err, gate.ErrConflict) {
		t.Fatalf("got %q, %v", got, err)
	}
	c.lacks(b, "summary")
	if stats, _ := b.Stats(ctx, "", time.Time{}); stats.Total.Conflicts != 3 || *stats.Total.TokensWasted != 70 {
		t.Errorf("got %+v", stats.Total)
	}
}

func commitsAreAppliedOnce(t *testing.T, a, b *gate.Gate) {
	c, ctx := check{t}, t.Context()
	c.create(a, "once/log", "")
	commit := gate.Commit{
		Writes:    []gate.Write{{Operation: gate.OpAppend, Path: "once/log", Content: []byte("x")}, {Operation: gate.OpAppend, Path: "once/copy", Content: []byte("y")}},
		DependsOn: []gate.Dependency{{Path: "once/copy", Version: c.create(a, "once/copy", "")}, {Path: "once/none"}}, IdempotencyKey: "k",
	}
	for _, commit := range []gate.Commit{commit, {Writes: commit.Writes, IdempotencyKey: "without dependencies"}} {
		var versions [8]string
		testkit.OK(t, errors.Join(together(len(versions), func(i int) error {
			results, err := []*gate.Gate{a, b}[i%2].Commit(ctx, commit)
			for _, r := range results {
				versions[i] += fmt.Sprint(r.Path, r.Version, r.Commit, string(r.Content))
			}
			return err
		})...))
		if len(slices.Compact(versions[:])) != 1 {
			t.Errorf("the retries got %q", versions)
		}
	}
	c.holds(b, "once/log", "xx")
	commit.Writes = commit.Writes[:1]
	if _, err := a.Commit(ctx, commit); !errors.Is(err, gate.ErrKeyReused) {
		t.Errorf("got %v", err)
	}
}

func TestACommitIsAppliedOnce(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	commitsAreAppliedOnce(t, a, b)
}

// noWriteSkew has two doctors each go off call, on condition that the other is still on.
func noWriteSkew(t *testing.T, gates []*gate.Gate) {
	for round := range 40 {
		paths := []string{fmt.Sprint("skew/a", round), fmt.Sprint("skew/b", round)}
		versions := []uint64{check{t}.create(gates[0], paths[0], "on"), check{t}.create(gates[0], paths[1], "on")}
		_, err := gates[1].GetAll(t.Context(), paths...) // Both now remember both, so only the batch's conditions can stop the second.
		testkit.OK(t, err)
		errs := together(2, func(i int) error {
			commit := gate.Commit{Writes: []gate.Write{putting(paths[i], "off", versions[i])}, DependsOn: []gate.Dependency{{Path: paths[1-i], Version: versions[1-i]}}}
			_, err := gates[i].Commit(t.Context(), commit)
			return err
		})
		if successes(errs) != 1 || !errors.Is(errors.Join(errs...), gate.ErrConflict) {
			t.Fatalf("round %d: %v", round, errs)
		}
	}
}

// transfersKeepTheTotal has tellers move money while auditors add it up, from reads and from listings.
func transfersKeepTheTotal(t *testing.T, gates []*gate.Gate) {
	const tellers, each = 4, 30
	accounts := []string{"bank/a", "bank/b", "bank/c", "bank/d", "bank/e", "bank/f"}
	for _, path := range accounts {
		check{t}.create(gates[0], path, strings.Repeat("$", each*tellers)) // So that a listing shows the balance.
	}
	audit := func(g *gate.Gate) error {
		documents, readErr := whenAvailable(func() ([]gate.Document, error) { return g.GetAll(t.Context(), accounts...) })
		listing, listErr := whenAvailable(func() (gate.Listing, error) { return g.List(t.Context(), "bank/", "", 0) })
		read, listed := 0, 0
		for i := range min(len(documents), len(listing.Documents)) {
			read, listed = read+len(documents[i].Content), listed+listing.Documents[i].Size
		}
		if want := len(accounts) * each * tellers; read != want || listed != want {
			return errors.Join(fmt.Errorf("read %d and listed %d, want %d", read, listed, want), readErr, listErr)
		}
		return nil
	}
	testkit.OK(t, errors.Join(together(2*tellers, func(i int) (err error) {
		g, random := gates[i%len(gates)], rand.New(rand.NewPCG(3, uint64(i)))
		for n := 0; n < each && err == nil; n++ {
			if i >= tellers {
				err = audit(g)
				continue
			}
			pair := random.Perm(len(accounts))
			if err = transfer(t.Context(), g, accounts[pair[0]], accounts[pair[1]]); errors.Is(err, gate.ErrConflict) {
				err = nil
			}
		}
		return err
	})...))
	testkit.OK(t, audit(gates[0]))
}

func transfer(ctx context.Context, g *gate.Gate, from, to string) error {
	_, err := g.Transact(ctx, func(ctx context.Context, tx *gate.Tx) error {
		payer, payerErr := tx.Get(ctx, from)
		payee, payeeErr := tx.Get(ctx, to)
		if err := errors.Join(payerErr, payeeErr); err != nil {
			return err
		}
		tx.Put(from, payer.Content[1:])
		tx.Put(to, append(payee.Content, '$'))
		return nil
	})
	return err
}

// whenAvailable reads a second time if it is told to. A read breaks off when a busy machine stalls it for a second.
func whenAvailable[T any](read func() (T, error)) (T, error) {
	value, err := read()
	if errors.Is(err, gate.ErrUnavailable) {
		return read()
	}
	return value, err
}

func TestCommitsAreSerializable(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	noWriteSkew(t, []*gate.Gate{a, b})
	transfersKeepTheTotal(t, []*gate.Gate{a, b})
}

func TestTransactReadsOneMomentAndComputesAgain(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	c := check{t}
	c.create(a, "source", "one")
	doomed := c.create(a, "doomed", "d")
	var seen []string
	_, err := a.Transact(t.Context(), func(ctx context.Context, tx *gate.Tx) error {
		if len(seen) == 0 {
			c.ok(b.Append(ctx, "source", []byte(" two"), gate.Options{}))
			c.ok(b.Delete(ctx, "doomed", gate.Options{Base: doomed}))
			c.create(b, "new", "n")
		}
		var all string
		for _, path := range []string{"source", "doomed", "new"} {
			doc, err := tx.Get(ctx, path)
			testkit.OK(t, err)
			all += string(doc.Content) + ","
		}
		seen = append(seen, all)
		tx.Put("summary", []byte(all))
		return nil
	})
	if want := []string{"one,d,,", "one two,,n,"}; err != nil || !slices.Equal(seen, want) {
		t.Fatalf("it saw %q, %v", seen, err)
	}
	c.holds(b, "summary", seen[1])
}

func TestAReservationHoldsUpAWriteButNoDependency(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	c, ctx := check{t}, t.Context()
	held := c.create(a, "held", "h")
	reservation, err := b.Reserve(ctx, "held", "bo", 0)
	testkit.OK(t, err)
	_, err = a.Commit(ctx, gate.Commit{Writes: []gate.Write{creating("copy", "h")}, DependsOn: []gate.Dependency{{Path: "held", Version: held}}})
	testkit.OK(t, err)
	both := gate.Commit{Writes: []gate.Write{creating("other", ""), putting("held", "i", held)}}
	if _, err = a.Commit(ctx, both); !errors.Is(err, gate.ErrReserved) {
		t.Fatalf("got %v", err)
	}
	both.Writes[1].Reservation = reservation.Token
	_, err = a.Commit(ctx, both)
	testkit.OK(t, err)
	c.ok(a.Append(ctx, "held", []byte("j"), gate.Options{}))
}

// It runs alone, since its megabytes must get through within NATS's timeout, also under the race detector.
func TestACommitMayReadAndReplaceMoreThanItWrites(t *testing.T) {
	a, b := twoGates(t, gate.Config{})
	var c gate.Commit
	var versions []uint64
	for i := range 3 {
		path := fmt.Sprint("large", i)
		versions = append(versions, check{t}.create(a, path, strings.Repeat("x", limits.Commit/3)+"\nend\n"))
		c.Writes = append(c.Writes, gate.Write{Operation: gate.OpEdit, Path: path, Edits: []gate.Edit{{Old: "end", New: "fin"}}})
	}
	if _, err := b.Commit(t.Context(), c); !errors.Is(err, gate.ErrTooLarge) {
		t.Fatalf("got %v", err)
	}
	for i := range c.Writes[1:] {
		c.Writes[i+1] = putting(c.Writes[i+1].Path, "small", versions[i+1])
	}
	results, err := b.Commit(t.Context(), c)
	if err != nil || !strings.HasSuffix(string(results[0].Content), "x\nfin\n") {
		t.Fatalf("got %v", err)
	}
}

func TestTheLimitsOfACommit(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	many := func(prefix string, n, size int) (c gate.Commit) {
		for i := range n {
			c.Writes = append(c.Writes, creating(prefix+strconv.Itoa(i), strings.Repeat("x", size)))
		}
		return c
	}
	full := many("é/", limits.CommitPaths, testkit.Size(1<<10, limits.Commit/limits.CommitPaths))
	for name, c := range map[string]struct {
		commit gate.Commit
		want   error
	}{
		"the most":       {full, nil},
		"too many":       {many("m", limits.CommitPaths+1, 0), gate.ErrTooLarge},
		"one more read":  {gate.Commit{Writes: many("r", limits.CommitPaths, 0).Writes, DependsOn: []gate.Dependency{{Path: "x"}}}, gate.ErrTooLarge},
		"too large":      {many("l", limits.Commit/limits.Document+1, limits.Document), gate.ErrTooLarge},
		"one too large":  {many("o", 1, limits.Document+1), gate.ErrTooLarge},
		"none":           {gate.Commit{}, gate.ErrInvalid},
		"twice":          {gate.Commit{Writes: []gate.Write{creating("t", ""), creating("t", "")}}, gate.ErrInvalid},
		"in two forms":   {gate.Commit{Writes: []gate.Write{creating("\u00fc", ""), creating("u\u0308", "")}}, gate.ErrInvalid},
		"no such action": {gate.Commit{Writes: []gate.Write{{Operation: "burn", Path: "b"}}}, gate.ErrInvalid},
	} {
		if _, err := a.Commit(t.Context(), c.commit); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	_, err := b.Commit(t.Context(), full)
	refusals, _ := errors.AsType[gate.Refusals](err)
	if len(refusals) != limits.CommitPaths || len(refusals[0].Diff) > 200 {
		t.Errorf("got %d refusals: %.300v", len(refusals), err)
	}
}
