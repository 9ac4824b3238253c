package gate_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
)

func TestListByPrefix(t *testing.T) {
	t.Parallel()
	g, _ := twoGates(t, gate.Config{})
	c, ctx := check{t}, t.Context()
	for _, path := range []string{"notes/b.md", "notes/a *.>/é 漢", "notes-a", "notes.old", "other/notes/a"} {
		c.create(g, path, path)
	}
	c.ok(g.Delete(ctx, "notes/gone", gate.Options{Base: c.create(g, "notes/gone", "")}))
	for _, path := range []string{"notes/b.md", "notes/only reserved"} {
		_, err := g.Reserve(ctx, path, "", 0)
		testkit.OK(t, err)
	}
	for prefix, want := range map[string][]string{
		"notes":   {"notes-a", "notes.old", "notes/a *.>/é 漢", "notes/b.md"},
		"notes/":  {"notes/a *.>/é 漢", "notes/b.md"},
		"notes/b": {"notes/b.md"},
		"none/":   nil,
	} {
		var got []string
		for page, err := g.List(ctx, prefix, "", 3); ; page, err = g.List(ctx, prefix, page.Next, 3) {
			testkit.OK(t, err)
			for _, entry := range page.Documents {
				if got = append(got, entry.Path); entry.Size != len(entry.Path) || entry.Version == 0 {
					t.Errorf("got %+v", entry)
				}
			}
			if page.Next == "" {
				break
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("under %q: got %q, want %q", prefix, got, want)
		}
	}
}

func TestTheTrailAndItsStatistics(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	c, ctx := check{t}, t.Context()
	base := c.create(a, "hot", "a\n")
	c.create(a, "calm", "")
	held, err := a.Reserve(ctx, "hot", "ann", 0)
	testkit.OK(t, err)
	c.ok(a.Put(ctx, "hot", []byte("b\n"), gate.Options{Base: base, Agent: "ann", Tokens: new(100), Reservation: held.Token}))
	c.refused(gate.Stale)(b.Put(ctx, "hot", nil, gate.Options{Base: base, Agent: "bob", Tokens: new(70)}))
	c.refused(gate.Exists)(b.Create(ctx, "hot", nil, gate.Options{Agent: "cat"}))
	c.ok(b.Append(ctx, "hot", []byte("c\n"), gate.Options{Agent: "bob", Tokens: new(5)}))

	var got []string
	for trail, err := a.Log(ctx, "hot", 0, 2); ; trail, err = a.Log(ctx, "hot", trail.Next, 2) {
		testkit.OK(t, err)
		for _, e := range trail.Entries {
			if got = append(got, fmt.Sprintf("%d %s %s %s", e.Version, e.Agent, e.Operation, e.Refused)); time.Since(e.At) > time.Hour {
				t.Errorf("%+v has no time", e)
			}
		}
		if trail.Next == 0 {
			break
		}
	}
	if want := []string{"7 bob append ", "0 cat create exists", "0 bob put stale", "4 ann put ", "1 creator create "}; !slices.Equal(got, want) {
		t.Errorf("the trail is %q, want %q", got, want)
	}
	if d, err := a.Diff(ctx, "hot", 0, 0); err != nil || d.From != 4 || !strings.HasSuffix(d.Diff, " b\n+c\n") {
		t.Errorf("the last change is %+v, %v", d, err)
	}

	stats, err := b.Stats(ctx, "", time.Time{})
	testkit.OK(t, err)
	for want, tally := range map[string]gate.Tally{
		`{"name":"hot","attempts":5,"accepted":2,"merged":1,"refused":2,"conflicts":2,"conflict_rate":0.4,"tokens":175,"tokens_wasted":70,"unreported":1}`:  stats.Documents[0],
		`{"name":"bob","attempts":2,"accepted":0,"merged":1,"refused":1,"conflicts":1,"conflict_rate":0.5,"tokens":75,"tokens_wasted":70,"unreported":0}`:   stats.Agents[0],
		`{"name":"cat","attempts":1,"accepted":0,"merged":0,"refused":1,"conflicts":1,"conflict_rate":1,"tokens":null,"tokens_wasted":null,"unreported":1}`: stats.Agents[1],
	} {
		if got, _ := json.Marshal(tally); string(got) != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
	if later, err := b.Stats(ctx, "", time.Now().Add(time.Hour)); later.Total.Attempts != 0 || err != nil {
		t.Errorf("from an hour on: %+v, %v", later, err)
	}
}

// These bytes are in users' streams. A change to them needs a new format.
func TestStoredFormat(t *testing.T) {
	t.Parallel()
	url := startStore(t)
	js, g := testkit.Connect(t, url), connect(t, url, gate.Config{Now: new(clock).now})
	const latest = `"operation":"create","agent":"ann","at":"2026-01-02T03:04:05Z","tokens":9,"size":2`
	for _, stored := range []struct{ state, body string }{
		{`{"latest":{` + latest + `}}`, "hi"},
		{`{"latest":{"version":1,` + latest + `},"born":1,"queue":{"holder":{"id":"x","agent":"bob"},"until":"2040-01-01T00:00:00Z","waiting":[{"id":"y"}]}}`, ""},
	} {
		header := nats.Header{"Turngate-Format": {"1"}, "Turngate-State": {stored.state}}
		_, err := js.PublishMsg(t.Context(), &nats.Msg{Subject: "turngate.doc.notes.a=2Emd", Header: header, Data: []byte(stored.body)})
		testkit.OK(t, err)
	}
	if doc, err := g.Get(t.Context(), "notes/a.md"); err != nil || string(doc.Content) != "hi" || doc.Version != 1 || *doc.Tokens != 9 || doc.Agent != "ann" {
		t.Errorf("got %+v, %v", doc, err)
	}
	if r := (check{t}).refused(gate.Reserved)(g.Delete(t.Context(), "notes/a.md", gate.Options{Base: 1})); !strings.Contains(r.Cause, `"bob" until 2040-01-01T00:00:00Z, with 1 waiting`) {
		t.Errorf("got %v", r)
	}
}

func TestListingFollowsAStreamThatWasReplaced(t *testing.T) {
	url, ctx, c := startStore(t), t.Context(), check{t}
	js, g := testkit.Connect(t, url), connect(t, url, gate.Config{Namespace: "other"})
	usual, err := js.Stream(ctx, "TURNGATE_DOCS")
	testkit.OK(t, err)
	config := usual.CachedInfo().Config
	config.Name, config.Subjects, config.MaxBytes = "OTHER_DOCS", []string{"other.doc.>", "other.refusal.>"}, -1
	for _, paths := range [][]string{{"old"}, {"new1", "new2"}} {
		_, err = js.CreateStream(ctx, config)
		testkit.OK(t, err)
		for _, path := range paths {
			c.create(g, path, "x")
		}
		if l, err := g.List(ctx, "", "", 0); err != nil || len(l.Documents) != len(paths) || l.Documents[0].Path != paths[0] {
			t.Errorf("after writing %v, the listing is %+v, %v", paths, l, err)
		}
		testkit.OK(t, js.DeleteStream(ctx, config.Name))
	}
}
