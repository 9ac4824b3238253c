package folder

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
)

func (a *agent) git(args ...string) {
	a.t.Helper()
	a.hasGit = true
	command := exec.CommandContext(a.t.Context(), "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	command.Dir = a.Dir
	command.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "HOME=" + a.t.TempDir()}
	if output, err := command.CombinedOutput(); err != nil {
		a.t.Fatalf("git %s: %v\n%s", args, err, output)
	}
}

func TestWhatGitSwitchesIsNotSentUnconfirmed(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"a": "old\n", "b": "b\n"})
	ann.git("init", "--initial-branch=main")
	ann.git("add", ".")
	ann.git("commit", "-m", "old")
	ann.git("branch", "old")
	ann.write(files{"a": "new\n"}).git("commit", "-am", "new")
	ann.syncs("sent a")
	bob.write(files{"c": "c\n"}).mustSync()

	ann.git("checkout", "old")
	ann.fails("checkout: moving from main to old")
	ann.fails("--confirm")
	ann.holds(files{"a": "old\n", "b": "b\n"})
	ann.git("checkout", "main")
	ann.git("checkout", "-b", "fresh")
	ann.write(files{"b": "B\n"}).syncs("sent b", "pulled c")

	ann.git("stash")
	ann.fails("reset: moving to HEAD")
	srv.holds(files{"a": "new\n", "b": "B\n", "c": "c\n"})
	ann.confirming().syncs("sent b")
	ann.write(files{"a": "newer\n"}).syncs("sent a")
}

func TestAMassDeleteWaitsToBeConfirmed(t *testing.T) {
	first := files{}
	for i := range 40 {
		first[fmt.Sprintf("%d/%d", i%4, i)] = fmt.Sprintln(i)
	}
	srv, ann, bob := startTeam(t, first)
	ann.remove("0").fails("would delete 10")
	status, err := ann.Status(t.Context())
	testkit.OK(t, err)
	if status.Count(ToDelete) != 10 || !strings.Contains(status.Objection, "--confirm") {
		t.Errorf("the status is %+v", status)
	}
	srv.holds(first)

	report := ann.confirming().mustSync()
	if len(report.Commits) != 1 || report.Commits[0].ID == "" || report.Count(Deleted) != 10 {
		t.Errorf("the report is %+v", report)
	}
	if report := bob.rename("1", "moved").mustSync(); report.Count(Moved) != 10 || report.Count(Removed) != 10 {
		t.Errorf("the report is %+v", report)
	}
}

func TestUndoingSeveralPullsWaitsToBeConfirmed(t *testing.T) {
	first := files{"a": "1\n", "b": "2\n"}
	_, ann, bob := startTeam(t, first)
	bob.write(files{"a": "bob 1\n", "b": "bob 2\n"}).mustSync()
	ann.mustSync()
	ann.write(first).fails("gone back")
	ann.write(files{"b": "bob 2\n"}).says("this undoes", "sent a")
}

func TestAlarm(t *testing.T) {
	for i, want := range map[impact]bool{
		{documents: 400, deleted: 9, rewritten: 60, created: 900, moved: 300}: false,
		{documents: 400, deleted: 10}:                                         true,
		{documents: 400, deleted: 2, deletedLately: 8}:                        true,
		{documents: 400, deletedLately: 80}:                                   false,
		{documents: 400, rewritten: 100}:                                      true,
		{documents: 30, rewritten: 20}:                                        true,
		{documents: 5, rewritten: 5}:                                          false,
		{documents: 5, deleted: 3}:                                            true,
		{documents: 1, deleted: 1, emptied: true}:                             false,
	} {
		if got := i.alarm(); (got != "") != want {
			t.Errorf("%+v: got %q", i, got)
		}
	}
}
