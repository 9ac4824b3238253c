package gate_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

// unsyncedStore is for tests with thousands of writes.
func unsyncedStore(t *testing.T, dir string) (url string) {
	return pipelinetest.Start(t, pipeline.Config{DataDir: dir, Sync: "1h"}).NATSURL()
}

func documentStream(t *testing.T, js jetstream.JetStream) jetstream.StreamState {
	t.Helper()
	stream, err := js.Stream(t.Context(), "TURNGATE_DOCS")
	testkit.OK(t, err)
	return stream.CachedInfo().State
}

func TestAppendsCostTheirSizeAndAnyVersionAFewReads(t *testing.T) {
	t.Parallel()
	const appends = 3000
	c, url := check{t}, unsyncedStore(t, "")
	writer, js := connect(t, url, gate.Config{}), testkit.Connect(t, url)
	content := strings.Repeat("0123456789", 10_000)
	versions := []uint64{c.create(writer, "log", content)}
	for i := range appends {
		content += fmt.Sprintf("%9d\n", i)
		versions = append(versions, c.ok(writer.Append(t.Context(), "log", []byte(content[len(content)-10:]), gate.Options{})).Version)
	}
	if each := documentStream(t, js).Bytes / appends; each > 800 {
		t.Errorf("an append of 10 bytes stores %d", each)
	}
	for i := 0; i <= appends; i += 97 {
		cold, err := gate.New(js, gate.Config{})
		testkit.OK(t, err)
		before := js.Conn().Stats().OutMsgs
		doc, err := cold.GetVersion(t.Context(), "log", versions[i])
		if reads := js.Conn().Stats().OutMsgs - before; err != nil || string(doc.Content) != content[:100_000+10*i] || reads > 10 {
			t.Fatalf("after %d appends: %d bytes in %d reads, %v", i, len(doc.Content), reads, err)
		}
	}
}

func TestEveryVersionThatRetentionKeepsReadsAsItWasWritten(t *testing.T) {
	t.Parallel()
	c, ctx, dir, rng := check{t}, t.Context(), t.TempDir(), rand.New(rand.NewPCG(1, 0))
	url := unsyncedStore(t, dir)
	gates := []*gate.Gate{connect(t, url, gate.Config{}), connect(t, url, gate.Config{})}
	lines := slices.Repeat([]string{"a secret line of the first draft\n"}, 200)
	version := c.create(gates[0], "plan", strings.Join(lines, ""))
	written, cutoff := map[uint64]string{}, time.Now()
	for i := range 400 {
		g, at := gates[rng.IntN(2)], rng.IntN(len(lines))
		lines = slices.Replace(lines, at, at+rng.IntN(2), fmt.Sprintf("a secret line of step %d\n", i))
		var reservation gate.Reservation
		if rng.IntN(5) == 0 {
			var err error
			reservation, err = gates[0].Reserve(ctx, "plan", "ann", time.Minute)
			testkit.OK(t, err)
		}
		content := strings.Join(lines, "")
		version = c.ok(g.Put(ctx, "plan", []byte(content), gate.Options{Base: version, Reservation: reservation.Token})).Version
		if written[version] = content; i%40 < 39 {
			continue
		}
		testkit.OK(t, g.Prune(ctx, cutoff))
		for version, want := range written {
			if doc, err := connect(t, url, gate.Config{}).GetVersion(ctx, "plan", version); err != nil || string(doc.Content) != want {
				t.Fatalf("step %d: version %d has %d bytes, want %d; %v", i, version, len(doc.Content), len(want), err)
			}
		}
		written, cutoff = map[uint64]string{version: content}, time.Now()
	}
	testkit.OK(t, gates[0].Prune(ctx, cutoff))
	if left := documentStream(t, testkit.Connect(t, url)).Msgs; left > 8 {
		t.Errorf("%d entries are left", left)
	}
	c.holds(connect(t, url, gate.Config{}), "plan", strings.Join(lines, ""))
}

func TestAVersionWhoseBaseIsGoneIsNotFound(t *testing.T) {
	t.Parallel()
	c, url := check{t}, startStore(t)
	g := connect(t, url, gate.Config{})
	base := c.create(g, "plan", strings.Repeat("x", 5000))
	version := c.ok(g.Append(t.Context(), "plan", []byte("y"), gate.Options{})).Version
	stream, err := testkit.Connect(t, url).Stream(t.Context(), "TURNGATE_DOCS")
	testkit.OK(t, errors.Join(err, stream.DeleteMsg(t.Context(), base)))
	if doc, err := connect(t, url, gate.Config{}).GetVersion(t.Context(), "plan", version); !errors.Is(err, gate.ErrNotFound) {
		t.Errorf("got %q, %v", doc.Content, err)
	}
}

func TestAListingFollowsWritesAndReadsOnlyThose(t *testing.T) {
	t.Parallel()
	c, ctx, rng, url := check{t}, t.Context(), rand.New(rand.NewPCG(2, 0)), unsyncedStore(t, "")
	writer, js := connect(t, url, gate.Config{}), testkit.Connect(t, url)
	lister, err := gate.New(js, gate.Config{})
	testkit.OK(t, err)
	versions := map[string]uint64{}
	for step := range 600 {
		path := fmt.Sprintf("%c/%d", 'a'+rng.IntN(3), rng.IntN(200))
		purged := step%100 == 99
		switch version, exists := versions[path]; {
		case purged:
			testkit.OK(t, writer.Purge(ctx, path))
			delete(versions, path)
		case exists && rng.IntN(2) == 0:
			c.ok(writer.Delete(ctx, path, gate.Options{Base: version}))
			delete(versions, path)
		case exists:
			versions[path] = c.ok(writer.Append(ctx, path, []byte("x"), gate.Options{})).Version
		default:
			versions[path] = c.create(writer, path, "x")
		}
		if step%4 != 3 {
			continue
		}
		prefix, got, before := []string{"", "b/", "c/1"}[rng.IntN(3)], map[string]uint64{}, js.Conn().Stats().InMsgs
		for after := ""; ; {
			page, err := lister.List(ctx, prefix, after, 50)
			testkit.OK(t, err)
			for _, entry := range page.Documents {
				if got[entry.Path] = entry.Version; entry.Path <= after {
					t.Fatalf("%s comes after %s", entry.Path, after)
				}
				after = entry.Path
			}
			if page.Next == "" {
				break
			}
		}
		want := maps.Clone(versions)
		maps.DeleteFunc(want, func(path string, _ uint64) bool { return !strings.HasPrefix(path, prefix) })
		if read := js.Conn().Stats().InMsgs - before; !maps.Equal(got, want) || read > 30 && !purged {
			t.Fatalf("step %d, under %q, after %d messages:\n got %v\nwant %v", step, prefix, read, got, want)
		}
	}
}

func TestTheLogPagesThroughGapsAndCrowds(t *testing.T) {
	t.Parallel()
	c, g := check{t}, connect(t, unsyncedStore(t, ""), gate.Config{})
	want := []uint64{c.create(g, "log", "x")}
	c.create(g, "other", "x")
	for i := range 5000 {
		if path := map[bool]string{true: "log", false: "other"}[i < 4200 || i == 4999]; path == "log" {
			want = append(want, c.ok(g.Append(t.Context(), path, []byte("x"), gate.Options{})).Version)
		} else {
			c.ok(g.Append(t.Context(), path, []byte("x"), gate.Options{}))
		}
	}
	var got []uint64
	for before := uint64(0); ; {
		page, err := g.Log(t.Context(), "log", before, 500)
		testkit.OK(t, err)
		for _, entry := range page.Entries {
			got = append(got, entry.Version)
		}
		if before = page.Next; before == 0 {
			break
		}
	}
	if slices.Reverse(got); !slices.Equal(got, want) {
		t.Errorf("got %d versions, want %d", len(got), len(want))
	}
}
