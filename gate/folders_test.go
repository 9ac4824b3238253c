package gate_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
)

func TestAPathIsNeverBothADocumentAndAFolder(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	c, ctx, none := check{t}, t.Context(), gate.Options{}
	obstructed := c.refused(gate.Obstructed)
	commit := func(writes ...gate.Write) (gate.Result, error) {
		results, err := b.Commit(ctx, gate.Commit{Writes: writes})
		if err != nil {
			return gate.Result{}, err
		}
		return results[0], nil
	}
	create := func(path string) gate.Write { return gate.Write{Operation: gate.OpCreate, Path: path} }
	remove := func(path string, version uint64) gate.Write {
		return gate.Write{Operation: gate.OpDelete, Path: path, Options: gate.Options{Base: version}}
	}

	reply := c.create(a, "lib/http/reply.js", "")
	if r := obstructed(b.Create(ctx, "lib", nil, none)); !strings.Contains(r.Cause, "lib/http/reply.js") {
		t.Errorf("got %v", &r)
	}
	obstructed(b.Create(ctx, "lib/http/reply.js/a/b", nil, none))
	c.create(a, "li", "")
	obstructed(b.Move(ctx, "li", "lib/http", none))
	obstructed(commit(create("x/y"), create("x")))
	c.create(a, "caf\u00e9", "")
	obstructed(b.Create(ctx, "cafe\u0301/menu", nil, none))

	c.ok(commit(create("lib"), remove("lib/http/reply.js", reply)))
	obstructed(a.Create(ctx, "lib/http/other.js", nil, none))
	trail, err := a.Log(ctx, "lib/http/reply.js", 0, 10)
	testkit.OK(t, err)
	obstructed(a.Revert(ctx, "lib/http/reply.js", trail.Entries[0].Version, none))
	c.ok(a.Move(ctx, "lib", "lib/index.js", none))
	c.create(a, "src/b/c", "")
	obstructed(commit(create("src/a"), create("src/b"), create("src/c"), create("src/d")))
}

func TestOneOfTwoWorkersGetsAPath(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	together(20, func(round int) error {
		errs := together(2, func(i int) error {
			_, err := []*gate.Gate{a, b}[i].Create(t.Context(), fmt.Sprint("lib", round, []string{"", "/a/b"}[i]), nil, gate.Options{})
			return err
		})
		if refusal, _ := errors.AsType[*gate.Refusal](errors.Join(errs...)); successes(errs) != 1 || refusal == nil || refusal.Reason != gate.Obstructed {
			t.Errorf("got %v", errs)
		}
		return nil
	})
}

func TestAnOlderPairStaysWritable(t *testing.T) {
	t.Parallel()
	url, c, ctx := startStore(t), check{t}, t.Context()
	g, js := connect(t, url, gate.Config{}), testkit.Connect(t, url)
	for _, at := range []names.Path{"lib", "lib.reply", "unmarked.reply"} {
		_, err := js.Publish(ctx, names.Namespace(names.Default).Document(at), []byte("a"))
		testkit.OK(t, err)
	}
	for _, path := range []string{"lib", "lib/reply"} {
		c.ok(g.Append(ctx, path, []byte("b"), gate.Options{}))
		c.holds(g, path, "ab")
	}
	c.refused(gate.Obstructed)(g.Create(ctx, "unmarked", nil, gate.Options{}))
	c.ok(g.Move(ctx, "lib", "lib.txt", gate.Options{}))
}

func TestAPurgeLeavesNoNameOfAFolder(t *testing.T) {
	t.Parallel()
	url, ctx := startStore(t), t.Context()
	g := connect(t, url, gate.Config{})
	check{t}.create(g, "people/ann/notes", "")
	testkit.OK(t, g.Purge(ctx, "people/ann/notes"))
	documents, err := testkit.Connect(t, url).Stream(ctx, names.Namespace(names.Default).DocumentStream())
	testkit.OK(t, err)
	info, err := documents.Info(ctx, jetstream.WithSubjectFilter(">"))
	testkit.OK(t, err)
	if left := fmt.Sprint(info.State.Subjects); strings.Contains(left, "people") {
		t.Errorf("%s is left", left)
	}
}

// BenchmarkCreate makes documents in one folder, each in a folder of its own, and many in a commit.
func BenchmarkCreate(b *testing.B) {
	for _, c := range []struct {
		name, path string
		writes     int
	}{{"beside", "src/lib/%d-%d", 1}, {"apart", "src/%d-%d/a", 1}, {"commit", "src/%d/%d", 500}} {
		b.Run(c.name, func(b *testing.B) {
			g := connect(b, startStore(b), gate.Config{})
			for i := 0; b.Loop(); i++ {
				writes := make([]gate.Write, c.writes)
				for j := range writes {
					writes[j] = gate.Write{Operation: gate.OpCreate, Path: fmt.Sprintf(c.path, i, j), Content: page}
				}
				_, err := g.Commit(b.Context(), gate.Commit{Writes: writes})
				testkit.OK(b, err)
			}
		})
	}
}
