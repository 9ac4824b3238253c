package gate_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
)

// traced is a gate that writes, and another that only reads.
type traced struct {
	check
	writer, reader *gate.Gate
	js             jetstream.JetStream
}

func startTraced(t *testing.T) traced {
	t.Parallel()
	url := startStore(t)
	return traced{check{t}, connect(t, url, gate.Config{}), connect(t, url, gate.Config{}), testkit.Connect(t, url)}
}

// version returns a document's current version, or 0.
func (s traced) version(path string) uint64 {
	s.Helper()
	docs, err := s.writer.GetAll(s.Context(), path)
	testkit.OK(s, err)
	return docs[0].Version
}

func (s traced) putOf(path, content string) gate.Write {
	if base := s.version(path); base > 0 {
		return gate.Write{Operation: gate.OpPut, Path: path, Content: []byte(content), Options: gate.Options{Base: base}}
	}
	return gate.Write{Operation: gate.OpCreate, Path: path, Content: []byte(content)}
}

func (s traced) commit(writes []gate.Write, sources ...string) []gate.Result {
	s.Helper()
	c := gate.Commit{Writes: writes, Agent: "bob"}
	for _, path := range sources {
		c.DependsOn = append(c.DependsOn, gate.Dependency{Path: path, Version: s.version(path)})
	}
	results, err := s.writer.Commit(s.Context(), c)
	testkit.OK(s, err)
	return results
}

func (s traced) put(path, content string, sources ...string) uint64 {
	s.Helper()
	return s.commit([]gate.Write{s.putOf(path, content)}, sources...)[0].Version
}

func (s traced) move(path, to string) uint64 {
	s.Helper()
	return s.ok(s.writer.Move(s.Context(), path, to, gate.Options{})).Version
}

func (s traced) remove(path string) uint64 {
	s.Helper()
	return s.ok(s.writer.Delete(s.Context(), path, gate.Options{Base: s.version(path)})).Version
}

// stale checks all that is stale, as "path<source,source", in a listing and in each kind of read.
func (s traced) stale(want ...string) {
	s.Helper()
	all, err := s.reader.Find(s.Context(), gate.Query{})
	testkit.OK(s, err)
	only, err := s.reader.Find(s.Context(), gate.Query{Stale: true})
	testkit.OK(s, err)
	var got []string
	for _, entry := range all.Documents {
		doc, err := s.reader.Get(s.Context(), entry.Path)
		testkit.OK(s, err)
		docs, err := s.reader.GetAll(s.Context(), entry.Path)
		testkit.OK(s, err)
		if !slices.Equal(doc.Stale, entry.Stale) || !slices.Equal(docs[0].Stale, entry.Stale) || entry.MoreStale != 0 {
			s.Fatalf("%s is listed as %+v, and read with %v and %v", entry.Path, entry, doc.Stale, docs[0].Stale)
		}
		if entry.Stale != nil {
			got = append(got, entry.Path+"<"+strings.Join(entry.Stale, ","))
		}
	}
	if !slices.Equal(got, want) || len(only.Documents) != len(want) {
		s.Fatalf("stale are %q, and %d are listed so; want %q", got, len(only.Documents), want)
	}
}

// explains checks the one change that has made a document stale.
func (s traced) explains(path, source, cause, diff string) {
	s.Helper()
	p, err := s.reader.Sources(s.Context(), path, 0)
	testkit.OK(s, err)
	if len(p.Changes) != 1 {
		s.Fatalf("got the changes %+v, want one", p.Changes)
	}
	if c := p.Changes[0]; c.Path != source || !strings.Contains(c.Cause, cause) || !strings.HasSuffix(c.Diff, diff) || diff == "" && c.Diff != "" {
		s.Fatalf("got %+v, want %s with %q and %q", c, source, cause, diff)
	}
}

// lists counts the stored lists of sources.
func (s traced) lists() uint64 {
	s.Helper()
	const subject = "turngate.doc.=sources"
	return s.streamState(jetstream.WithSubjectFilter(subject)).Subjects[subject]
}

func (s traced) streamState(options ...jetstream.StreamInfoOpt) jetstream.StreamState {
	s.Helper()
	docs, err := s.js.Stream(s.Context(), "TURNGATE_DOCS")
	testkit.OK(s, err)
	info, err := docs.Info(s.Context(), options...)
	testkit.OK(s, err)
	return info.State
}

func TestAChainIsStaleFromItsRoot(t *testing.T) {
	s := startTraced(t)
	s.put("a", "one\n")
	s.put("other", "x")
	first := s.put("b", "of a", "a", "other", "a")
	s.put("c", "of b", "b")
	s.stale()
	s.put("a", "two\n")
	s.stale("b<a", "c<b")
	s.explains("c", "a", `by "bob"`, "-one\n+two\n")
	s.put("b", "of a again", "a")
	s.stale("c<b")
	s.put("c", "of b again", "b")
	s.stale()
	if old, err := s.reader.GetVersion(t.Context(), "b", first); err != nil || !slices.Equal(old.Stale, []string{"a"}) {
		t.Fatalf("the earlier version is stale by %v, %v", old.Stale, err)
	}
}

func TestWhatBecomesOfASource(t *testing.T) {
	s := startTraced(t)
	derive := func() {
		s.put("note", "one\n")
		s.put("sum", "s", "note")
		s.stale()
	}
	derive()
	_, err := s.writer.Reserve(t.Context(), "absent", "", 0)
	testkit.OK(t, err)
	held, err := s.writer.Reserve(t.Context(), "note", "", 0)
	testkit.OK(t, err)
	s.stale()
	testkit.OK(t, s.writer.Release(t.Context(), "note", held.Token))

	s.ok(s.writer.Revert(t.Context(), "note", s.put("note", "two\n"), gate.Options{}))
	s.explains("sum", "note", "with the same content", "")
	derive()
	s.move("note", "elsewhere")
	s.explains("sum", "note", "moved to elsewhere", "")
	derive()
	s.remove("note")
	s.explains("sum", "note", "deleted", "")
	derive()
	s.put("note", "two\n")
	testkit.OK(t, s.writer.Prune(t.Context(), time.Now().Add(time.Hour)))
	s.explains("sum", "note", "no longer kept", "")
	derive()
	testkit.OK(t, s.writer.Purge(t.Context(), "note"))
	s.explains("sum", "note", "no longer stored", "")
	s.stale("sum<note")

	s.put("sum", "s", "caf\u00e9")
	s.stale()
	s.put("cafe\u0301", "new\n")
	s.explains("sum", "caf\u00e9", "did not exist", "+new\n")
	s.remove("cafe\u0301")
	s.stale()
}

func TestLaterWritesToADerivedDocument(t *testing.T) {
	s := startTraced(t)
	s.put("note", "one")
	s.put("sum", "s\n", "note")
	s.put("note", "two")
	s.ok(s.writer.Append(t.Context(), "sum", []byte("more\n"), gate.Options{}))
	held, err := s.writer.Reserve(t.Context(), "sum", "", 0)
	testkit.OK(t, err)
	testkit.OK(t, s.writer.Release(t.Context(), "sum", held.Token))
	s.ok(s.writer.Put(t.Context(), "sum", []byte("mended\nmore\n"), gate.Options{Base: s.version("sum"), Merge: true}))
	s.move("sum", "moved")
	testkit.OK(t, s.writer.Prune(t.Context(), time.Now().Add(time.Hour)))
	s.stale("moved<note")

	replaced := s.put("moved", "by hand\n")
	s.stale()
	s.ok(s.writer.Revert(t.Context(), "moved", replaced, gate.Options{}))
	s.stale("moved<note")
	deleted := s.remove("moved")
	s.stale()
	s.ok(s.writer.Revert(t.Context(), "moved", deleted, gate.Options{}))
	s.stale("moved<note")
	s.commit([]gate.Write{{Operation: gate.OpEdit, Path: "moved", Edits: []gate.Edit{{Old: "more", New: "two"}}}}, "note")
	s.stale()
}

func TestDocumentsThatDependOnEachOther(t *testing.T) {
	s := startTraced(t)
	s.put("plan", "1")
	s.put("review", "of 1", "plan")
	s.put("plan", "2", "review", "plan")
	s.put("poster", "of 2", "plan")
	s.stale("review<plan")
	s.put("review", "of 2", "plan")
	s.stale("plan<review", "poster<plan")

	s.commit([]gate.Write{s.putOf("plan", "3"), s.putOf("review", "of 3")}, "plan", "review")
	s.stale("poster<plan")
	s.remove("poster")
	s.ok(s.writer.Append(t.Context(), "plan", []byte("!"), gate.Options{}))
	s.stale("review<plan")
	s.explains("review", "plan", "has replaced", "+3!\n\\ No newline at end of file\n")
}

func TestWhatTransactReadIsItsSources(t *testing.T) {
	s := startTraced(t)
	s.put("note", "one")
	s.put("draft", "d")
	_, err := s.writer.Transact(t.Context(), func(ctx context.Context, tx *gate.Tx) error {
		for _, path := range []string{"note", "draft", "final"} {
			if _, err := tx.Get(ctx, path); err != nil {
				return err
			}
		}
		tx.Put("final", []byte("f"))
		tx.Delete("draft")
		return nil
	})
	testkit.OK(t, err)
	s.stale()
	s.put("note", "two")
	s.put("draft", "another")
	s.stale("final<draft,note")
}

func TestWaitingForWhatIsStale(t *testing.T) {
	s := startTraced(t)
	s.put("a", "1")
	s.put("b", "1", "a")
	s.put("out/c", "1", "b")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	wait := func(ctx context.Context, since uint64, want int) uint64 {
		t.Helper()
		listing, err := s.reader.Wait(ctx, gate.Query{Prefix: "out/", Stale: true, Since: since})
		if err != nil || len(listing.Documents) != want {
			t.Fatalf("got %+v, %v; want %d documents", listing, err, want)
		}
		return listing.Through
	}
	wait(ended, 0, 0)
	go func() { _, _ = s.writer.Append(t.Context(), "a", []byte("2"), gate.Options{}) }() // The wait fails if this does.
	through := wait(t.Context(), 0, 1)
	s.put("unrelated", "x")
	through = wait(ended, through, 0)
	testkit.OK(t, s.writer.Purge(t.Context(), "a"))
	wait(ended, wait(ended, through, 1), 0)
}

func TestALargeCommitStoresItsSourcesOnce(t *testing.T) {
	s := startTraced(t)
	const n = 150
	var notes, sums []gate.Write
	var paths []string
	for i := range n {
		paths = append(paths, fmt.Sprintf("notes/%s%03d", strings.Repeat("n", 500), i))
		notes = append(notes, gate.Write{Operation: gate.OpCreate, Path: paths[i]})
		sums = append(sums, gate.Write{Operation: gate.OpCreate, Path: fmt.Sprintf("sums/%03d", i)})
	}
	written := s.commit(notes)
	before := s.streamState().Bytes
	s.commit(sums, paths...)
	if grown := s.streamState().Bytes - before; grown > 2*n*2000 {
		t.Fatalf("%d writes with %[1]d dependencies took %d bytes", n, grown)
	}
	testkit.OK(t, s.writer.Purge(t.Context(), "sums/000"))
	s.put("sums/001", "by hand")
	testkit.OK(t, s.writer.Prune(t.Context(), time.Now().Add(time.Hour)))
	for i := range notes {
		notes[i].Operation, notes[i].Base = gate.OpPut, written[i].Version
	}
	s.commit(notes)

	listing, err := s.reader.Find(t.Context(), gate.Query{Stale: true, Limit: n})
	testkit.OK(t, err)
	if first := listing.Documents[0]; len(listing.Documents) != n-2 || first.MoreStale == 0 || len(first.Stale)+first.MoreStale != n {
		t.Fatalf("%d are stale, the first by %d and %d more", len(listing.Documents), len(first.Stale), first.MoreStale)
	}
	if doc, err := s.reader.Get(t.Context(), "sums/002"); err != nil || !slices.Equal(doc.Stale, paths) {
		t.Fatalf("a read names %d sources, %v", len(doc.Stale), err)
	}
}

func TestSourcesGoWithTheLastVersionThatHasThem(t *testing.T) {
	s := startTraced(t)
	s.put("a", "1", "x")
	s.put("a", "2", "y")
	testkit.OK(t, s.writer.Prune(t.Context(), time.Now().Add(time.Hour)))
	if n := s.lists(); n != 1 {
		t.Fatalf("retention left %d lists, want 1", n)
	}
	testkit.OK(t, s.writer.Purge(t.Context(), "a"))
	if n := s.lists(); n != 0 {
		t.Fatalf("the purge left %d lists", n)
	}
}

func TestAReadWithoutSourcesIsOneRequest(t *testing.T) {
	s := startTraced(t)
	s.put("note", "1")
	s.put("sum", "s", "note")
	g, err := gate.New(s.js, gate.Config{})
	testkit.OK(t, err)
	before := s.js.Conn().Stats().OutMsgs
	s.holds(g, "note", "1")
	if sent := s.js.Conn().Stats().OutMsgs - before; sent != 1 {
		t.Fatalf("the read sent %d requests", sent)
	}
}

func TestConcurrentCommitsKeepTheirOwnSources(t *testing.T) {
	s := startTraced(t)
	const n = 10
	errs := together(n, func(i int) error {
		_, err := s.writer.Commit(t.Context(), gate.Commit{
			Writes:    []gate.Write{{Operation: gate.OpCreate, Path: fmt.Sprint("sum", i)}},
			DependsOn: []gate.Dependency{{Path: "shared"}, {Path: fmt.Sprint("note", i)}},
		})
		return err
	})
	testkit.OK(t, errors.Join(errs...))
	var want []string
	for i := range n {
		s.put(fmt.Sprint("note", i), "")
		want = append(want, fmt.Sprintf("sum%d<note%[1]d", i))
	}
	s.stale(want...)
}
