package gate_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

func contentsOf(t *testing.T, g *gate.Gate) map[string]string {
	t.Helper()
	contents := map[string]string{}
	testkit.OK(t, g.Contents(t.Context(), gate.Query{Limit: 100}, func(path, content string) bool {
		contents[path] = content
		return true
	}))
	return contents
}

func TestRequestsToNATSStayUnderTheirCeilings(t *testing.T) {
	ctx, c, js := t.Context(), check{t}, testkit.Connect(t, startStore(t))
	g, err := gate.New(js, gate.Config{})
	testkit.OK(t, err)
	var shelf []string
	for i := range 50 {
		shelf = append(shelf, fmt.Sprint("shelf/", i))
		c.create(g, shelf[i], string(page))
	}
	base := c.create(g, "plan", "one")
	contentsOf(t, g)
	for _, step := range []struct {
		name    string
		ceiling uint64
		do      func()
	}{
		{"a search of 51 documents", 2, func() { contentsOf(t, g) }},
		{"a read of 50 that were just listed", 2, func() {
			if docs, err := g.GetAll(ctx, shelf...); err != nil || docs[49].Path != shelf[49] || string(docs[49].Content) != string(page) {
				t.Errorf("got %d documents, %v", len(docs), err)
			}
		}},
		{"a read", 1, func() { c.holds(g, "plan", "one") }},
		{"a write", 1, func() { c.ok(g.Put(ctx, "plan", []byte("two"), gate.Options{Base: base})) }},
		{"a refusal", 3, func() { c.refused(gate.Stale)(g.Put(ctx, "plan", []byte("late"), gate.Options{Base: base})) }},
	} {
		before := js.Conn().Stats().OutMsgs
		step.do()
		if sent := js.Conn().Stats().OutMsgs - before; sent > step.ceiling {
			t.Errorf("%s took %d requests, and may take %d", step.name, sent, step.ceiling)
		}
	}
}

func TestContentsFollowWhatAnotherGateDoes(t *testing.T) {
	ctx, c := t.Context(), check{t}
	reader, writer := twoGates(t, gate.Config{})
	versions := map[string]uint64{}
	for _, path := range []string{"changed", "deleted", "kept", "purged", "reborn"} {
		versions[path] = c.create(writer, path, "old")
	}
	if got := contentsOf(t, reader); len(got) != len(versions) {
		t.Fatalf("got %v", got)
	}
	c.ok(writer.Put(ctx, "changed", []byte("new"), gate.Options{Base: versions["changed"]}))
	c.ok(writer.Delete(ctx, "deleted", gate.Options{Base: versions["deleted"]}))
	testkit.OK(t, errors.Join(writer.Purge(ctx, "purged"), writer.Purge(ctx, "reborn")))
	c.create(writer, "reborn", "")
	if docs, err := reader.GetAll(ctx, "changed", "purged"); err != nil || string(docs[0].Content) != "new" || docs[1].Version != 0 {
		t.Errorf("after an older listing, got %+v, %v", docs, err)
	}
	if got, want := contentsOf(t, reader), map[string]string{"changed": "new", "kept": "old", "reborn": ""}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWritersShareSyncsAndKeepTheirOwnResults(t *testing.T) {
	const writers, writes = 40, 5
	ctx, c, bot := t.Context(), check{t}, pipelinetest.Start(t, pipeline.Config{Sync: "always"})
	g := bot.Gate()
	contended := c.create(g, "contended", "")
	errs := together(writers, func(i int) error {
		path := fmt.Sprint("own/", i)
		result, err := g.Create(ctx, path, nil, gate.Options{})
		for n := 0; n < writes && err == nil; n++ {
			result, err = g.Put(ctx, path, fmt.Append(nil, i, n), gate.Options{Base: result.Version})
		}
		if docs, readErr := g.GetAll(ctx, path); errors.Join(err, readErr) != nil || docs[0].Version != result.Version {
			t.Errorf("%s was told version %d, %v, and reads %+v, %v", path, result.Version, err, docs, readErr)
		}
		_, err = g.Put(ctx, "contended", fmt.Append(nil, i), gate.Options{Base: contended})
		return err
	})
	trail, err := g.Log(ctx, "contended", 0, 0)
	if err != nil || successes(errs) != 1 || len(trail.Entries) != 1+writers {
		t.Errorf("%d writers won, and the trail has %d entries, %v", successes(errs), len(trail.Entries), err)
	}

	documents, err := testkit.Connect(t, bot.NATSURL()).Stream(ctx, names.Namespace(names.Default).DocumentStream())
	testkit.OK(t, err)
	for seq := contended; seq < contended+writers*writes; seq++ {
		msg, err := documents.GetMsg(ctx, seq)
		testkit.OK(t, err)
		if strings.HasPrefix(msg.Header.Get("Nats-Batch-Id"), "sync-") {
			return
		}
	}
	t.Error("no write has shared a sync")
}
