package gate_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

// copiesIn counts a text in all the files under dir.
func copiesIn(t *testing.T, dir, text string) (copies int) {
	files := os.DirFS(dir)
	testkit.OK(t, fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, _ error) error {
		data, _ := fs.ReadFile(files, name) // It may be a folder, or have gone.
		copies += bytes.Count(data, []byte(text))
		return nil
	}))
	return copies
}

func TestAPurgeLeavesNoCopy(t *testing.T) {
	t.Parallel()
	c, ctx, dir := check{t}, t.Context(), t.TempDir()
	g := pipelinetest.Start(t, pipeline.Config{DataDir: dir}).Gate()
	writer := gate.Options{Agent: "SECRET writer"}
	first := c.create(g, "plan", "SECRET\n")
	for i := range 5 {
		c.ok(g.Append(ctx, "plan", []byte("SECRET\n"), writer))
		c.create(g, fmt.Sprint("plans/", i), "kept")
	}
	c.refused(gate.NoBase)(g.Put(ctx, "plan", nil, writer))
	_, err := g.Reserve(ctx, "plan", "SECRET holder", 0)
	testkit.OK(t, err)
	testkit.Eventually(t, "the entries to reach the disk", func() bool { return copiesIn(t, dir, "SECRET holder") > 0 })

	for range 2 {
		testkit.OK(t, g.Purge(ctx, "plan"))
	}
	if copies := copiesIn(t, dir, "SECRET"); copies > 0 {
		t.Errorf("%d copies are left", copies)
	}
	_, current := g.Get(ctx, "plan")
	_, earlier := g.GetVersion(ctx, "plan", first)
	_, log := g.Log(ctx, "plan", 0, 0)
	for _, err := range []error{current, earlier, log} {
		if !errors.Is(err, gate.ErrNotFound) {
			t.Errorf("a read got %v", err)
		}
	}
	c.holds(g, "plans/4", "kept")
}

func TestNothingBringsAPurgedDocumentBack(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	c, ctx := check{t}, t.Context()
	keyed := gate.Options{IdempotencyKey: "k"}
	base := c.ok(a.Create(ctx, "plan", []byte("SECRET\n"), keyed)).Version
	testkit.OK(t, b.Purge(ctx, "plan"))

	// The first gate still has the content in memory.
	c.refused(gate.Missing)(a.Append(ctx, "plan", []byte("more\n"), gate.Options{}))
	c.refused(gate.Deleted)(a.Put(ctx, "plan", []byte("SECRET\nmore\n"), gate.Options{Base: base}))
	if _, err := a.Create(ctx, "plan", []byte("SECRET\n"), keyed); !errors.Is(err, gate.ErrNotFound) || !strings.Contains(err.Error(), "purged") {
		t.Errorf("a retry got %v", err)
	}
	if version := c.create(b, "plan", "new\n"); version <= base {
		t.Errorf("version %d follows version %d", version, base)
	}
	if r := c.refused(gate.Stale)(a.Put(ctx, "plan", []byte("SECRET\nmore\n"), gate.Options{Base: base, Merge: true})); strings.Contains(r.Diff, "SECRET") {
		t.Errorf("the refusal shows %q", r.Diff)
	}
	c.holds(a, "plan", "new\n")
}

// The writers append until the document has gone, and then make a new one while the old is still being erased.
func writersRaceAPurge(t *testing.T, a, b *gate.Gate) {
	c, ctx := check{t}, t.Context()
	c.create(a, "raced", "SECRET")
	for range 10 {
		c.ok(b.Append(ctx, "raced", []byte("."), gate.Options{}))
	}
	const writers = 3
	testkit.OK(t, errors.Join(together(writers+1, func(i int) (err error) {
		if i == writers {
			return a.Purge(ctx, "raced")
		}
		for result := (gate.Result{}); err == nil && !bytes.HasPrefix(result.Content, []byte("new")); {
			if result, err = b.Append(ctx, "raced", []byte("."), gate.Options{}); errors.Is(err, gate.ErrNotFound) {
				if result, err = b.Create(ctx, "raced", []byte("new."), gate.Options{}); errors.Is(err, gate.ErrConflict) {
					err = nil
				}
			}
		}
		return err
	})...))
	c.holds(a, "raced", "new...")
	testkit.Eventually(t, "the trail to have just the new document's versions", func() bool { // A replica can be a moment behind.
		stats, err := a.Stats(ctx, "raced", time.Time{})
		return err == nil && stats.Total.Accepted+stats.Total.Merged == writers
	})
}

func TestWritersThatRaceAPurge(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	writersRaceAPurge(t, a, b)
}
