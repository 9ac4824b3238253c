package folder

import (
	"fmt"
	"strings"
	"testing"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
)

// story returns twenty lines, with some of them changed.
func story(changed ...int) string {
	lines := make([]string, 20)
	for i := range lines {
		lines[i] = fmt.Sprintln("line", i)
	}
	for _, i := range changed {
		lines[i] = fmt.Sprintln("changed", i)
	}
	return strings.Join(lines, "")
}

func TestAnEditFollowsARename(t *testing.T) {
	for _, renamed := range [][]int{nil, {3}} {
		for _, renamerIsFirst := range []bool{true, false} {
			t.Run(fmt.Sprint(renamed, renamerIsFirst), func(t *testing.T) {
				srv, ann, bob := startTeam(t, files{"old/x": story()})
				ann.remove("old").write(files{"new/y": story(renamed...)})
				bob.write(files{"old/x": story(15)})
				if renamerIsFirst {
					ann.syncs("moved new/y")
					bob.syncs("merged new/y", "removed old/x")
					ann.syncs("pulled new/y")
				} else {
					bob.syncs("sent old/x")
					ann.syncs("merged new/y")
					bob.syncs("pulled new/y", "removed old/x")
				}
				want := files{"new/y": story(append(renamed, 15)...)}
				srv.holds(want)
				for _, a := range []*agent{ann, bob} {
					a.syncs()
					a.holds(want)
				}
			})
		}
	}
}

func TestAnEditFollowsSeveralMoves(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"x": story()})
	ann.rename("x", "y").mustSync()
	ann.rename("y", "z").mustSync()
	bob.write(files{"x": story(1)}).syncs("removed x", "merged z")
	srv.holds(files{"z": story(1)})
}

func TestAnEditDoesNotFollowToAnotherDocument(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"x": story()})
	ann.rename("x", "y").mustSync()
	ann.remove("y").mustSync()
	srv.create("y", story(9))
	bob.write(files{"x": story(1)}).syncs("conflict x", "pulled y")
	srv.holds(files{"y": story(9)})
}

func TestEditsThatOverlapAcrossARenameConflict(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"x": story()})
	ann.remove("x").write(files{"y": story(3)}).mustSync()
	mine := strings.Replace(story(), "line 3", "bob", 1)
	bob.write(files{"x": mine}).syncs("removed x", "conflict y")
	bob.syncs("conflict y")
	bob.holds(files{"y": story(3), copyOf("y", mine): mine})
	srv.holds(files{"y": story(3)})
}

func TestTwoRenamesOfOneFile(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"x": story()})
	ann.rename("x", "a").mustSync()
	bob.remove("x").write(files{"b": story(1)}).says("moved to a by ann", "conflict b")
	bob.syncs("conflict b")
	srv.holds(files{"a": story()})
	bob.insisting("b").syncs("moved b")
	srv.holds(files{"b": story(1)})

	ann.mustSync()
	ann.remove("b").write(files{"c": story(1, 5)}).mustSync()
	bob.remove("b").write(files{"c": story(1, 15)}).syncs("merged c")
	srv.holds(files{"c": story(1, 5, 15)})
}

func TestARenameMeetsADelete(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"x": story(), "p": "p\n", "z": "z"})
	ann.remove("x").rename("p", "q").mustSync()
	bob.remove("x", "p").write(files{"y": story(1)}).says("deleted by ann", "conflict q", "conflict y")
	bob.syncs("conflict q", "conflict y")
	bob.remove("q").insisting("y").syncs("deleted q", "sent y")
	srv.holds(files{"y": story(1), "z": "z"})
}

func TestEqualFilesKeepTheirOwnEdits(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"d/a": "1\n", "d/b": "1\n"})
	bob.write(files{"d/a": "1\nbob\n"}).mustSync()
	ann.rename("d/a", "f/a").rename("d/b", "e/b").syncs("moved e/b", "merged f/a")
	srv.holds(files{"f/a": "1\nbob\n", "e/b": "1\n"})
}

func TestARenameWithAnEditSurvivesALostAnswer(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"x": story()})
	bob.write(files{"x": story(15)}).mustSync()
	ann.remove("x").write(files{"y": story(3)}).intercepting("commit", loseAnswer).fails("cut")
	_, err := srv.Append(t.Context(), "team/y", []byte("more\n"), gate.Options{})
	testkit.OK(t, err)
	ann.syncs("merged y")
	srv.holds(files{"y": story(3, 15) + "more\n"})
	srv.holds(ann.files())
}

func TestAnUnlikeFileIsNoRename(t *testing.T) {
	_, ann, _ := startTeam(t, files{"x": story()})
	ann.remove("x").write(files{"y": story(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)}).syncs("deleted x", "sent y")
}
