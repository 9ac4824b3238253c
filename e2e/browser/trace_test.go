package browser

import (
	"fmt"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
)

func (s shelf) derive(path, source string, version uint64) uint64 {
	s.Helper()
	results, err := s.Commit(s.Context(), gate.Commit{
		Writes:    []gate.Write{{Operation: gate.OpCreate, Path: path, Content: []byte("a summary\n")}},
		DependsOn: []gate.Dependency{{Path: source, Version: version}},
	})
	testkit.OK(s.T, err)
	return results[0].Version
}

func (s shelf) move(path, to string) uint64 {
	s.Helper()
	return s.version(s.Move(s.Context(), path, to, gate.Options{Agent: "mover"}))
}

func aStaleSummaryShowsWhatChanged(page *tab, s shelf) {
	const note = "trace/<b>note"
	first := s.create(note, "900\n")
	s.derive("trace/deep/briefing", "trace/summary", s.derive("trace/summary", note, first))
	page.goTo("#/documents?prefix=trace/")
	page.press("a", "Show only stale")
	page.see(".notice", "Nothing is stale")
	page.goTo("#/document?path=trace/summary")
	page.see("[aria-label=Sources]", "unchanged")

	s.put(note, "<img src=x>\n", "bob", first)
	page.goTo("#/documents?prefix=trace/&stale=true")
	page.see("[aria-label=Documents]", "summary stale")
	page.until("document.querySelectorAll('[aria-label=Documents] tbody tr').length === 2")
	page.press("[aria-label=Documents] a", "deep/briefing")
	page.see(".sources", "This version is stale, because of 1 of its 1 source.")
	page.see(".sources", note+", a source of trace/summary: version ")
	page.see(".sources .added", "+<img src=x>")
	page.until("!document.querySelector('main img, main b')")
}

func aCommitIsRevertedAfterARename(page *tab, s shelf) {
	a, b := s.create("renamed/a", "one\n"), s.create("renamed/b", "one\n")
	results, err := s.Commit(s.Context(), gate.Commit{Writes: []gate.Write{
		{Operation: gate.OpPut, Path: "renamed/a", Content: []byte("two\n"), Options: gate.Options{Base: a}},
		{Operation: gate.OpPut, Path: "renamed/b", Content: []byte("two\n"), Options: gate.Options{Base: b}},
	}})
	testkit.OK(s.T, err)
	later := s.put("renamed/c", "three\n", "cat", s.move("renamed/b", "renamed/c"))
	page.goTo(fmt.Sprint("#/document?path=renamed/a&entry=", results[0].Version))
	page.mend("Revert the whole commit")
	page.see("#toast", "later changes are in the way: renamed/c.")
	page.see(".obstacles", "Last changed by cat")
	page.see(".obstacles .added", "+three")
	page.expectToFitAPhone()
	s.expect("renamed/a", "two\n")

	s.put("renamed/c", "two\n", "cat", later)
	page.mend("Revert the whole commit")
	s.expect("renamed/a", "one\n")
	s.expect("renamed/c", "one\n")
	page.until("!document.querySelector('.obstacles')")
}

func theMovedDocumentIsMovedBack(page *tab, s shelf) {
	s.create("back/a", "mine\n")
	moved := s.move("back/a", "back/b")
	s.move("back/b", "back/c")
	s.create("back/b", "a stranger\n")
	page.goTo(fmt.Sprint("#/document?path=back/b&entry=", moved))
	page.mend("Move it back")
	s.expect("back/a", "mine\n")
	s.expect("back/b", "a stranger\n")
	page.see(".inspector", "It came from back/c")
}
