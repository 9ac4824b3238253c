package folder

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
)

func TestChangesTravelBothWays(t *testing.T) {
	first := files{"plan": "a\nb\nc\n", "d/e/bin": "\xff\x00", "empty": "", "quotes": `""""""""`}
	srv, ann, bob := startTeam(t, first)
	bob.holds(first)
	bob.syncs()

	ann.write(files{"plan": "A\nb\nc\n", "new": "n"}).remove("d").syncs("deleted d/e/bin", "sent new", "sent plan")
	bob.write(files{"plan": "a\nb\nC\n"}).remove("quotes")
	status, err := bob.Status(t.Context())
	testkit.OK(t, err)
	bob.reports(status, "remove d/e/bin", "pull new", "merge plan", "delete quotes")
	bob.syncs("removed d/e/bin", "pulled new", "merged plan", "deleted quotes")
	ann.syncs("pulled plan", "removed quotes")
	want := files{"plan": "A\nb\nC\n", "new": "n", "empty": ""}
	srv.holds(want)
	ann.holds(want)
	bob.holds(want)
	if _, err := os.Stat(bob.path("d")); err == nil {
		t.Error("the emptied folder is still there")
	}
}

func TestTheExecutableBitTravelsApartFromTheContent(t *testing.T) {
	_, ann, bob := startTeam(t, files{"run": "1\n"})
	expect := func(executable bool) {
		t.Helper()
		for _, a := range []*agent{ann, bob} {
			if info, err := os.Stat(a.path("run")); err != nil || isExecutable(info.Mode()) != executable {
				t.Fatalf("%s's file is %v, %v", a.Agent, info, err)
			}
		}
	}
	testkit.OK(t, os.Chmod(ann.path("run"), 0o755))
	bob.write(files{"run": "2\n"}).syncs("sent run")
	ann.mustSync()
	bob.syncs("pulled run")
	expect(true)
	testkit.OK(t, os.Chmod(bob.path("run"), 0o644))
	bob.syncs("sent run")
	ann.write(files{"run": "\x00"}).mustSync()
	bob.syncs("pulled run")
	expect(false)
	bob.holds(files{"run": "\x00"})
}

func TestAConflictKeepsBothSidesUntilItIsSettled(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"plan": "old\n"})
	ann.write(files{"plan": "ann\n", "both": "ann\n", "same": "s"}).mustSync()
	bob.write(files{"plan": "bob\n", "both": "bob\n", "same": "s", "other": "o"}).syncs("conflict both", "sent other", "conflict plan")
	planCopy, bothCopy := copyOf("plan", "bob\n"), copyOf("both", "bob\n")
	bob.holds(files{"plan": "ann\n", planCopy: "bob\n", "both": "ann\n", bothCopy: "bob\n", "same": "s", "other": "o"})
	bob.syncs("conflict both", "conflict plan")
	bob.write(files{"plan": "bob\n"}).syncs("conflict both", "conflict plan")
	srv.holds(files{"plan": "ann\n", "both": "ann\n", "same": "s", "other": "o"})

	testkit.OK(t, os.Rename(bob.path(planCopy), bob.path("plan")))
	bob.write(files{"both": "ann\nbob\n"}).syncs("sent both", "skipped "+bothCopy, "sent plan")
	bob.remove(bothCopy).syncs()
	srv.holds(files{"plan": "bob\n", "both": "ann\nbob\n", "same": "s", "other": "o"})
}

func TestAnEditOutlivesADelete(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"x": "x\n", "y": "y\n", "z": "z\n"})
	ann.write(files{"y": "ann\n"}).remove("x").mustSync()
	bob.write(files{"x": "bob\n"}).remove("y").syncs("conflict x", "conflict y")
	bob.syncs("conflict x", "conflict y")
	srv.holds(files{"y": "ann\n", "z": "z\n"})
	bob.insisting("x", "y").syncs("sent x")
	bob.syncs()
	srv.holds(files{"x": "bob\n", "y": "ann\n", "z": "z\n"})
}

func TestFilesAndFoldersReplaceEachOther(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"a": "1", "b/c/d": "2"})
	swapped := files{"a/x": "3", "b": "4"}
	ann.remove("a", "b").write(swapped).mustSync()
	testkit.OK(t, os.Mkdir(bob.path("b/unused"), 0o777))
	bob.syncs("removed a", "pulled a/x", "pulled b", "removed b/c/d")
	bob.holds(swapped)

	ann.write(files{"c": "5"}).mustSync()
	bob.write(files{"c/y": "6"}).syncs("conflict c", "conflict c/y")
	testkit.OK(t, os.Rename(bob.path("c"), bob.path("e")))
	bob.syncs("pulled c", "sent e/y")
	srv.holds(files{"a/x": "3", "b": "4", "c": "5", "e/y": "6"})
}

func TestARenameIsAMove(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"old/a": "1", "old/b": "1", "c": "3"})
	testkit.OK(t, os.Rename(ann.path("old"), ann.path("new")))
	testkit.OK(t, os.Rename(ann.path("c"), ann.path("d")))
	ann.syncs("moved d", "moved new/a", "moved new/b")
	if doc, err := srv.Get(t.Context(), "team/new/b"); err != nil || doc.MovedFrom != "team/old/b" {
		t.Errorf("got %+v, %v", doc, err)
	}
	if got := bob.mustSync().Changes[0]; got != (Change{Removed, "c", "moved to d by ann"}) {
		t.Errorf("got %q", got)
	}
	bob.holds(files{"new/a": "1", "new/b": "1", "d": "3"})
	ann.syncs()
}

func TestMistakenArgumentsChangeNothing(t *testing.T) {
	srv, ann, _ := startTeam(t, files{"sub/a": "1"})
	ann.write(files{"sub/a": "2"}).insisting("sub/b").fails("--mine sub/b names no file")
	inner := &agent{Folder: Folder{Dir: ann.path("sub"), Call: srv.call}, t: t}
	inner.fails("is inside the synced folder " + ann.Dir)
	srv.holds(files{"sub/a": "1"})
	ann.holds(files{"sub/a": "2"})
}

func TestNothingPassesThroughALinkOrIntoPrivateFiles(t *testing.T) {
	srv, ann, _ := startTeam(t, files{"linked/a": "1", "file": "2", "z": "z"})
	outside := srv.agent("outside").write(files{"secret": "s"})
	ann.remove("linked", "file").write(files{".git/config": "mine", ".z.turngate": "note", "z.mine-1234567": "old"})
	testkit.OK(t, os.Symlink(outside.Dir, ann.path("linked")))
	testkit.OK(t, os.Symlink(outside.path("secret"), ann.path("file")))
	want := files{"linked/a": "1", "file": "2", "z": "z"}
	for _, path := range []string{"linked/b", ".git/hooks/run", "sub/.GIT/x", ".turngate/index", ".g\u200cit/x"} {
		srv.create(path, "x")
		want[path] = "x"
	}
	if report := ann.mustSync(); report.Count(Failed) != 2 || report.Count(Skipped) != len(report.Changes)-2 {
		t.Errorf("got %q", report.Changes)
	}
	srv.dropNotices("file", "linked")
	srv.holds(want)
	outside.holds(files{"secret": "s"})
	ann.holds(files{"z": "z", ".git/config": "mine", ".z.turngate": "note", "z.mine-1234567": "old"})
}

func TestIgnoredPathsAreLeftAloneOnBothSides(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"build/out": "o", "a": "a"})
	srv.create("late.log", "l")
	ann.write(files{".gitignore": "build/\r\n*.log\r\n", "d/.gitignore": "!keep.log\n", "d/keep.log": "k", "d/x.log": "x"})
	ann.remove("build").syncs("sent .gitignore", "skipped build/out", "sent d/.gitignore", "sent d/keep.log")
	bob.write(files{"bob.log": "b"}).syncs("pulled .gitignore", "skipped build/out", "pulled d/.gitignore", "pulled d/keep.log")
	bob.syncs()
	ann.remove(".gitignore", "d/x.log").syncs("deleted .gitignore", "pulled build/out", "pulled late.log")
}

func TestLosingAGitignoreExposesNothing(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"app/.gitignore": ".env\n", "z": "z"})
	ann.remove("app").mustSync()
	bob.write(files{"app/.env": "secret"}).syncs("conflict app/.env", "removed app/.gitignore")
	bob.remove("app/.env").syncs()

	ann.write(files{".gitignore": "*.log\n"}).mustSync()
	bob.write(files{".gitignore": ".env\n", ".env": "secret"}).syncs("conflict .gitignore")
	srv.holds(files{".gitignore": "*.log\n", "z": "z"})
}

func TestFilesThatTheGateRefusesBlockNothing(t *testing.T) {
	srv, ann, _ := startTeam(t, files{"grows": "small", "held": "h"})
	_, err := srv.Reserve(t.Context(), "team/held", "cy", time.Minute)
	testkit.OK(t, err)
	long := strings.Repeat("n", 300)
	srv.create(long, "l")
	ann.write(files{"grows": strings.Repeat("x", limits.Document+1), `back\slash`: "b", "fine": "f", "held": "H"})
	ann.syncs(`failed back\slash`, "sent fine", "failed grows", "reserved held", "failed "+long)
	srv.dropNotices("grows")
	srv.holds(files{"grows": "small", "fine": "f", "held": "h", long: "l"})
}

func TestUnicodeFormsAreOneName(t *testing.T) {
	const composed, decomposed = "caf\u00e9", "cafe\u0301"
	srv, ann, bob := startTeam(t, files{decomposed + "/a": "1"})
	bob.write(files{composed + "/a": "2", composed + "/b": "3"}).mustSync()
	ann.mustSync()
	ann.holds(files{decomposed + "/a": "2", decomposed + "/b": "3"})
	srv.holds(files{composed + "/a": "2", composed + "/b": "3"})
}

func TestAChangeThatKeepsSizeAndTimeIsNoticed(t *testing.T) {
	srv, ann, _ := startTeam(t, files{"n": "0"})
	before, err := os.Stat(ann.path("n"))
	testkit.OK(t, err)
	for i := 1; i < 10; i++ {
		ann.write(files{"n": fmt.Sprint(i)})
		testkit.OK(t, os.Chtimes(ann.path("n"), before.ModTime(), before.ModTime()))
		ann.syncs("sent n")
	}
	srv.holds(files{"n": "9"})
}

func TestAgentsThatAppendAndSyncAtOnceLoseNoLine(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"log": "start\n"})
	const lines = 8
	team := []*agent{ann, bob, srv.agent("cy")}
	team[2].mustSync()
	var work sync.WaitGroup
	for _, a := range team {
		work.Go(func() {
			for i := range lines {
				a.write(files{"log": a.files()["log"] + fmt.Sprintln(a.Agent, i)})
				var twice sync.WaitGroup
				for range 2 {
					twice.Go(func() {
						if report, err := a.Sync(t.Context()); err != nil || report.Count(Conflict) > 0 {
							t.Error(report.Changes, err)
						}
					})
				}
				twice.Wait()
			}
		})
	}
	work.Wait()
	for _, a := range team {
		a.mustSync()
		srv.holds(a.files())
	}
	log := wordyLines(ann.files()["log"])
	if want := 1 + lines*len(team); len(log) != want || len(counted(log)) != want {
		t.Errorf("the log is %q", log)
	}
}
