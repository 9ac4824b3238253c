package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
)

func TestSyncCommand(t *testing.T) {
	besideChaos(t)
	w := newRig(t).serve()
	ann, bob := w.shell("ann"), w.shell("bob")
	ann.write("plan", "a\n")
	ann.run(0, "send      plan", "", "doc", "status", ".", "team")
	ann.run(0, "sent      plan", "", "doc", "sync", ".", "team")
	ann.run(0, "up to date", "", "doc", "sync", ".")
	bob.run(0, `{"changes":[{"kind":"pulled","path":"plan","note":"by ann"}]}`, "", "doc", "sync", "new", "team/", "--json")

	ann.write("plan", "ann\n")
	ann.write(`bad\name`, "")
	ann.run(1, "sent      plan", "", "doc", "sync", ".")
	bob.write("new/plan", "bob\n")
	bob.run(3, "delete the copy", "", "doc", "sync", "new")
	bob.holds("new/plan.conflict-*", "bob\n")
	bob.run(3, "conflict  plan", "", "doc", "status", "new")
	bob.write("new/plan", "bob\n")
	bob.run(0, "sent      plan", "", "doc", "sync", "new", "--mine", "new/plan")
}

func TestSyncWatchesBothSides(t *testing.T) {
	besideChaos(t)
	w := newRig(t).serve()
	ann := w.shell("ann")
	ann.write("first", "1\n")
	watch := spawn(t, "watch", []string{"TURNGATE_URL=" + w.url}, binary, "doc", "sync", ann.dir, "--watch")
	says := func(line string) {
		testkit.Eventually(t, line, func() bool { return strings.Contains(watch.output(), line) })
	}
	says("sent      first")
	ann.write("second", "2\n")
	ann.run(0, "", "", "doc", "append", "first", "more")
	says("pulled    first")
	says("sent      second")
	ann.holds("first", "1\nmore\n")
	if watch.signal(syscall.SIGINT); watch.exitCode() != 0 {
		t.Errorf("the watch ended with %d", watch.exitCode())
	}
}

func TestMoveRevertAndCommitCommands(t *testing.T) {
	besideChaos(t)
	ann := newRig(t).serve().shell("ann")
	const both = `{"writes": [{"op": "create", "path": "a", "content": "1\n"}, {"op": "create", "path": "b", "content": ""}]}`
	ann.run(1, "no field dependsOn", `{"dependsOn": [], `+both[1:], "doc", "commit")
	ann.run(0, "accepted", both, "doc", "commit")
	if got := ann.run(0, "c is at version 4", "", "doc", "mv", "a", "c"); got != "" {
		t.Errorf("the move printed %q", got)
	}
	ann.run(0, "version 5", "", "doc", "append", "c", "2")
	if got := ann.run(0, "", "", "doc", "revert", "c", "--version", "5") + ann.run(0, "", "", "doc", "get", "c"); got != "1\n" {
		t.Errorf("the revert left %q", got)
	}
	ann.run(0, "revert of 5", "", "doc", "log", "c")
	ann.run(0, "move from a", "", "doc", "log", "c")
	ann.run(0, "deleted", "", "doc", "ls", "--deleted")
	ann.write("commit.json", both)
	ann.run(3, "nothing of the commit was written", "", "doc", "commit", "commit.json")
}

var advisedCommand = regexp.MustCompile("`turngate (doc [^`]*)`")

// follow runs a command, and then whichever each error names, until one works. It returns how many failed.
func (s shell) follow(command string) (failures int) {
	s.t.Helper()
	for tried := map[string]bool{}; !tried[command]; failures++ {
		tried[command] = true
		cmd := s.command(strings.Fields(command)...)
		cmd.Dir = s.dir
		out, err := cmd.CombinedOutput()
		if err == nil {
			return failures
		}
		advice := advisedCommand.FindAllSubmatch(out, -1)
		if len(advice) != 1 {
			s.t.Fatalf("%q names %d commands:\n%s", command, len(advice), out)
		}
		command = string(advice[0][1])
	}
	s.t.Fatalf("the advice leads back to %q", command)
	return failures
}

func TestTheAdviceOfPullAndPushEndsWell(t *testing.T) {
	besideChaos(t)
	ann := newRig(t).serve().shell("ann")
	for _, name := range []string{"merges", "overlaps", "damaged", "deleted"} {
		ann.write(name, "a\nb\nc\n")
		ann.follow("doc push " + name)
	}
	ann.run(0, "", "", "doc", "rm", "deleted", "--version", "4")
	ann.run(0, "", "", "doc", "edit", "merges", "--old", "a", "--new", "A")
	ann.run(0, "", "", "doc", "edit", "overlaps", "--old", "c", "--new", "theirs")
	ann.run(0, "", "theirs\n", "doc", "put", "unpulled", "--create")
	testkit.OK(t, os.Truncate(filepath.Join(ann.dir, ".damaged.turngate"), 3))
	const mine = "a\nb\nmine\n"
	for _, c := range []struct{ command, file, keptIn, kept string }{
		{"push", "merges", "merges", "A\nb\nmine\n"},
		{"pull", "overlaps", "overlaps.mine-*", mine},
		{"push", "unpulled", "unpulled.mine-*", mine},
		{"push", "damaged", "damaged.mine-*", mine},
		{"pull", "deleted", "deleted", mine},
	} {
		ann.write(c.file, mine)
		if ann.follow("doc "+c.command+" "+c.file) == 0 {
			t.Errorf("the first %s of %s worked", c.command, c.file)
		}
		ann.holds(c.keptIn, c.kept)
		ann.holds(c.file, ann.run(0, "", "", "doc", "get", c.file))
	}
}
