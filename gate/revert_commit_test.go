package gate_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
)

// has checks all the documents.
func (s traced) has(want map[string]string) {
	s.Helper()
	listing, err := s.reader.Find(s.Context(), gate.Query{})
	testkit.OK(s, err)
	got := map[string]string{}
	for _, entry := range listing.Documents {
		doc, err := s.reader.Get(s.Context(), entry.Path)
		testkit.OK(s, err)
		got[entry.Path] = string(doc.Content)
	}
	if !maps.Equal(got, want) {
		s.Fatalf("the documents are %q, want %q", got, want)
	}
}

// mixedCommit changes, creates, deletes and moves a document, and returns the version of the change.
func (s traced) mixedCommit() uint64 {
	s.put("changed", "1\n2\n3\n4\n")
	s.put("deleted", "d")
	s.put("old", "m")
	return s.commit([]gate.Write{
		s.putOf("changed", "one\n2\n3\n4\n"),
		s.putOf("created", "c"),
		{Operation: gate.OpDelete, Path: "deleted", Options: gate.Options{Base: s.version("deleted")}},
		{Operation: gate.OpMove, Path: "old", To: "new"},
	})[0].Version
}

func TestRevertingACommitFollowsItsDocuments(t *testing.T) {
	s := startTraced(t)
	version := s.mixedCommit()
	path := "changed"
	for i := range 10 { // That is more moves than a document remembers.
		s.move(path, fmt.Sprint("changed", i))
		path = fmt.Sprint("changed", i)
	}
	s.put(path, "one\n2\n3\nfour\n")
	s.move("created", "created2")
	s.move("new", "newer")
	s.put("newer", "m2")
	for _, path := range []string{"changed", "created", "new"} {
		s.put(path, "a stranger")
	}
	options := gate.Options{IdempotencyKey: "k"}
	done, err := s.writer.RevertCommit(t.Context(), "changed", version, options)
	testkit.OK(t, err)
	again, err := s.reader.RevertCommit(t.Context(), "changed", version, options)
	testkit.OK(t, err)
	s.has(map[string]string{
		path: "1\n2\n3\nfour\n", "deleted": "d", "old": "m2",
		"changed": "a stranger", "created": "a stranger", "new": "a stranger",
	})
	replays := func(a, b gate.Result) bool { return a.Path == b.Path && a.Version == b.Version && b.Replayed }
	if len(done.Results) != 4 || !slices.EqualFunc(done.Results, again.Results, replays) {
		t.Fatalf("got %+v, and then %+v", done, again)
	}
	if _, err := s.writer.RevertCommit(t.Context(), "created", version+1, options); !errors.Is(err, gate.ErrKeyReused) {
		t.Fatalf("another revert under the key got %v", err)
	}
	_, err = s.writer.RevertCommit(t.Context(), path, done.Results[0].Version, gate.Options{})
	testkit.OK(t, err)
	s.has(map[string]string{
		path: "one\n2\n3\nfour\n", "created2": "c", "newer": "m2",
		"changed": "a stranger", "created": "a stranger", "new": "a stranger",
	})
}

func TestARefusedRevertOfACommitChangesNothing(t *testing.T) {
	s := startTraced(t)
	version := s.mixedCommit()
	inTheWay := func(want ...string) {
		t.Helper()
		_, err := s.writer.RevertCommit(t.Context(), "changed", version, gate.Options{})
		refusals, _ := errors.AsType[gate.Refusals](err)
		if !slices.EqualFunc(refusals, want, func(r *gate.Refusal, path string) bool { return r.Path == path }) {
			t.Fatalf("got %v, want refusals of %v", err, want)
		}
	}
	s.move("created", "old")
	inTheWay("old")
	s.move("old", "created")
	s.put("changed", "uno\n2\n3\n4\n")
	s.put("deleted", "a stranger")
	s.remove("new")
	s.put("new", "a stranger")
	inTheWay("changed", "deleted", "new")
	s.has(map[string]string{"changed": "uno\n2\n3\n4\n", "created": "c", "deleted": "a stranger", "new": "a stranger"})
}

func TestRevertingACommitLeavesWhatIsUndoneOrPurged(t *testing.T) {
	s := startTraced(t)
	version := s.mixedCommit()
	testkit.OK(t, s.writer.Purge(t.Context(), "created"))
	s.ok(s.writer.Revert(t.Context(), "deleted", version+2, gate.Options{}))
	s.move("new", "old")
	done, err := s.writer.RevertCommit(t.Context(), "changed", version, gate.Options{})
	if err != nil || len(done.Results) != 1 || done.Forgotten != 1 {
		t.Fatalf("got %+v, %v", done, err)
	}
	s.has(map[string]string{"changed": "1\n2\n3\n4\n", "deleted": "d", "old": "m"})
}

func TestRevertingAMoveMovesThatDocumentBack(t *testing.T) {
	s := startTraced(t)
	s.put("a", "mine")
	moved := s.move("a", "b")
	s.move("b", "c")
	s.put("b", "a stranger")
	s.ok(s.writer.Revert(t.Context(), "b", moved, gate.Options{}))
	s.has(map[string]string{"a": "mine", "b": "a stranger"})
}

func TestARevertLeavesAloneAnOlderDocumentThatHasBeenBroughtBack(t *testing.T) {
	s := startTraced(t)
	s.put("plan", "older")
	deleted := s.remove("plan")
	s.put("draft", "newer")
	s.move("draft", "plan")
	arrived := s.version("plan")
	s.move("plan", "final")
	s.ok(s.writer.Revert(t.Context(), "plan", deleted, gate.Options{}))
	s.ok(s.writer.Revert(t.Context(), "plan", arrived, gate.Options{}))
	s.has(map[string]string{"plan": "older", "draft": "newer"})

	deleted = s.remove("plan")
	s.move("draft", "plan")
	arrived = s.version("plan")
	s.remove("plan")
	s.ok(s.writer.Revert(t.Context(), "plan", deleted, gate.Options{}))
	check{t}.refused(gate.Stale)(s.writer.Revert(t.Context(), "plan", arrived, gate.Options{}))
	s.has(map[string]string{"plan": "older"})
}
