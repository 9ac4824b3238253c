package gate_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

// inPieces returns a text of three pieces, whose lines all differ and begin with a word.
func inPieces(word string) string {
	var text strings.Builder
	for i := 0; text.Len() <= 2*limits.Piece; i++ {
		fmt.Fprintf(&text, "%s %d %s\n", word, i, strings.Repeat(".", 200))
	}
	return text.String()
}

// largeStore is a server with a gate. Each call of cold returns another gate, which has nothing cached.
type largeStore struct {
	check
	*gate.Gate
	dir  string
	js   jetstream.JetStream
	cold func() *gate.Gate
}

func newLargeStore(t *testing.T) largeStore {
	t.Parallel()
	dir := t.TempDir()
	url := pipelinetest.Start(t, pipeline.Config{DataDir: dir}).NATSURL()
	cold := func() *gate.Gate { return connect(t, url, gate.Config{}) }
	return largeStore{check: check{t}, Gate: cold(), dir: dir, js: testkit.Connect(t, url), cold: cold}
}

func (s largeStore) hasPieces(want uint64) {
	s.Helper()
	subjects, err := stream.Subjects(s.Context(), s.js, "TURNGATE_DOCS", "turngate.refusal.=piece.>")
	testkit.OK(s.TB, err)
	var got uint64
	for _, count := range subjects {
		got += count
	}
	if got != want {
		s.Fatalf("%d pieces are stored, want %d", got, want)
	}
}

func TestALargeDocumentKeepsItsHistory(t *testing.T) {
	s, ctx := newLargeStore(t), t.Context()
	first, second := inPieces("first"), inPieces("second")
	born := s.create(s.Gate, "a", first)
	s.ok(s.cold().Append(ctx, "a", []byte("more\n"), gate.Options{}))
	edited := s.ok(s.cold().Edit(ctx, "a", []gate.Edit{{Old: "first 7 ", New: "seventh "}}, gate.Options{}))
	s.hasPieces(3)
	s.holds(s.cold(), "a", strings.Replace(first, "first 7 ", "seventh ", 1)+"more\n")

	replace := gate.Options{Base: edited.Version, IdempotencyKey: "k"}
	put := s.ok(s.Put(ctx, "a", []byte(second), replace))
	if again := s.ok(s.cold().Put(ctx, "a", []byte(second), replace)); !again.Replayed || again.Version != put.Version {
		t.Errorf("the retry made %+v", again.Entry)
	}
	s.refused(gate.Stale)(s.Put(ctx, "a", []byte(first), gate.Options{Base: born}))
	s.hasPieces(6)

	s.ok(s.cold().Revert(ctx, "a", put.Version, gate.Options{}))
	s.ok(s.cold().Move(ctx, "a", "b", gate.Options{}))
	s.holds(s.cold(), "b", string(edited.Content))
	if old, err := s.cold().GetVersion(ctx, "b", born); err != nil || string(old.Content) != first {
		t.Errorf("the first version has %d bytes: %v", len(old.Content), err)
	}
	history, err := s.cold().History(ctx, "b", gate.HistoryQuery{Contains: "more", Before: edited.Version})
	if err != nil || len(history.Entries) != 1 || *history.Entries[0].Added != 1 {
		t.Errorf("got %+v, %v", history.Entries, err)
	}
	if stats, err := s.Stats(ctx, "", time.Time{}); err != nil || stats.Total.Attempts != 8 {
		t.Errorf("got %+v, %v", stats.Total, err)
	}
}

func TestLargeWritesLandWholeOrLeaveNothing(t *testing.T) {
	s, ctx := newLargeStore(t), t.Context()
	gates := []*gate.Gate{s.Gate, s.cold(), s.cold()}
	errs := together(len(gates), func(i int) error {
		_, err := gates[i].Commit(ctx, gate.Commit{Writes: []gate.Write{
			creating("a", inPieces(fmt.Sprint("a", i))), creating("small", fmt.Sprint(i)), creating("b", inPieces(fmt.Sprint("b", i))),
		}})
		return err
	})
	all, err := s.cold().GetAll(ctx, "small", "a", "b")
	testkit.OK(t, err)
	winner := string(all[0].Content)
	if successes(errs) != 1 || string(all[1].Content) != inPieces("a"+winner) || string(all[2].Content) != inPieces("b"+winner) {
		t.Errorf("writer %s won, and the errors are %v", winner, errs)
	}
	s.hasPieces(6)
}

func TestPiecesGoWithTheirVersions(t *testing.T) {
	s, ctx := newLargeStore(t), t.Context()
	other := s.create(s.Gate, "a", inPieces("other"))
	s.ok(s.Delete(ctx, "a", gate.Options{Base: other}))
	s.create(s.Gate, "a", inPieces("secret"))
	s.ok(s.Move(ctx, "a", "b", gate.Options{}))
	testkit.OK(t, s.Purge(ctx, "b"))
	s.hasPieces(3)
	if kept, err := s.cold().GetVersion(ctx, "a", other); err != nil || string(kept.Content) != inPieces("other") {
		t.Errorf("the earlier document at that path: %v", err)
	}

	born := s.create(s.Gate, "c", inPieces("secret"))
	s.ok(s.Put(ctx, "c", []byte(inPieces("later")), gate.Options{Base: born}))
	s.ok(s.Append(ctx, "c", []byte("end\n"), gate.Options{}))
	testkit.OK(t, s.Prune(ctx, time.Now().Add(time.Hour)))
	s.hasPieces(3)
	s.holds(s.cold(), "c", inPieces("later")+"end\n")
	if _, err := s.cold().GetVersion(ctx, "c", born); !errors.Is(err, gate.ErrNotFound) {
		t.Errorf("a pruned version: %v", err)
	}
	s.ok(s.Move(ctx, "c", "d", gate.Options{}))
	testkit.OK(t, s.Purge(ctx, "d"))
	s.hasPieces(0)
	if copies := testkit.CopiesIn(t, s.dir, "secret 1") + testkit.CopiesIn(t, s.dir, "later 1"); copies > 0 {
		t.Errorf("%d lines are still on the disk", copies)
	}
}

func TestPiecesThatHaveLostTheirVersionArePruned(t *testing.T) {
	s, ctx := newLargeStore(t), t.Context()
	lost := s.create(s.Gate, "a", inPieces("lost"))
	testkit.OK(t, stream.Remove(ctx, s.js, "TURNGATE_DOCS", []uint64{lost}))
	s.create(s.Gate, "b", inPieces("kept"))
	testkit.OK(t, s.Prune(ctx, time.Now().Add(time.Hour)))
	s.hasPieces(3)
	s.holds(s.cold(), "b", inPieces("kept"))
}

func TestTheCommitWithTheMostEntriesFitsABatch(t *testing.T) {
	if !testkit.Full() {
		t.Skip("it writes 32 MiB; set FULL_TESTS")
	}
	s := newLargeStore(t)
	c := gate.Commit{DependsOn: []gate.Dependency{{Path: "source"}}}
	for i := range limits.CommitPaths - 1 {
		size := 0
		if i < limits.Commit/(limits.Piece+1) {
			size = limits.Piece + 1
		}
		c.Writes = append(c.Writes, creating(fmt.Sprint("é", i), strings.Repeat("x", size)))
	}
	_, err := s.Commit(t.Context(), c)
	testkit.OK(t, err)
	s.holds(s.cold(), "é7", strings.Repeat("x", limits.Piece+1))
}
