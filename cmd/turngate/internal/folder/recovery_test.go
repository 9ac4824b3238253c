package folder

import (
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
)

// rewriteIndex leaves the index as a sync that was killed would have.
func (a *agent) rewriteIndex(change func(*syncer)) {
	s, err := a.open()
	testkit.OK(a.t, err)
	lock, err := s.disk.lock(a.t.Context())
	testkit.OK(a.t, err)
	defer func() { _ = lock.Unlock() }()
	testkit.OK(a.t, s.begin(a.t.Context()))
	change(s)
	testkit.OK(a.t, s.save())
	testkit.OK(a.t, s.disk.Close())
}

func TestALostAnswerDoublesNoMerge(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"log": "1\n2\n3\n"})
	ann.write(files{"log": "1\n2\n3\nann\n"}).mustSync()
	bob.write(files{"log": "1\n2\n3\nbob\n"}).intercepting("commit", loseAnswer).fails("cut")
	bob.write(files{"log": "one\n2\n3\nbob\n"}).syncs("merged log")
	srv.holds(files{"log": "one\n2\n3\nann\nbob\n"})
	srv.holds(bob.files())
}

func TestALostAnswerHidesNoLaterVersion(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"log": "1\n"})
	bob.write(files{"log": "1\nbob\n"}).intercepting("commit", loseAnswer).fails("cut")
	ann.write(files{"log": "1\nann\n"}).mustSync()
	ann.write(files{"newer": "n"}).mustSync()
	bob.syncs("pulled log", "pulled newer")
	srv.holds(bob.files())
}

func TestALostAnswerThatIsTooOldToAskForIsAConflict(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"log": "1\n"})
	ann.write(files{"log": "1\nann\n"}).mustSync()
	bob.write(files{"log": "1\nbob\n", "new": "n"}).intercepting("commit", loseAnswer).fails("cut")
	bob.rewriteIndex(func(s *syncer) { s.index.Commit.Began = time.Now().Add(-2 * keyTrusted) })
	bob.syncs("conflict log")
	srv.holds(files{"log": "1\nann\nbob\n", "new": "n"})
}

func TestAPullThatIsCutShortKnowsWhichFilesItReplaced(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"placed": "1\n", "staged": "1\n"})
	ann.write(files{"placed": "1\nann\n", "staged": "1\nann\n"}).mustSync()
	bob.rewriteIndex(func(s *syncer) {
		steps, err := s.plan(t.Context())
		testkit.OK(t, err)
		contents, err := s.getAll(t.Context(), []string{"placed", "staged"})
		testkit.OK(t, err)
		for _, next := range steps {
			next.doc = s.index.Entries[next.key].Document
			in, err := s.stage(next, contents[next.key])
			testkit.OK(t, err)
			s.index.Arrivals = append(s.index.Arrivals, in.arrival)
		}
		testkit.OK(t, s.place(steps[0], s.index.Arrivals[0].Staged))
	})
	bob.write(files{"placed": "1\nann\nbob\n", "staged": "1\nbob\n"}).syncs("sent placed", "merged staged")
	srv.holds(files{"placed": "1\nann\nbob\n", "staged": "1\nann\nbob\n"})
}

func TestAFileThatChangesDuringASyncKeepsItsChange(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"log": "1\n"})
	writing := func(content files) func(func() error) error {
		write := sync.OnceFunc(func() { bob.write(content) })
		return func(send func() error) error {
			write()
			return send()
		}
	}
	ann.write(files{"log": "1\nann\n", "new": "ann"}).mustSync()
	bob.intercepting("get_all", writing(files{"log": "1\nbob\n", "new": "bob"})).syncs("merged log", "conflict new")
	bob.remove(copyOf("new", "bob"))

	ann.write(files{"log": "1\nann\nagain\n"}).mustSync()
	bob.write(files{"log": "1\nann\nbob\nb2\n"}).intercepting("commit", writing(files{"log": "1\nann\nbob\nb2\nb3\n"})).syncs("merged log")
	bob.syncs("merged log")
	srv.holds(files{"log": "1\nann\nbob\nagain\nb2\nb3\n", "new": "ann"})
	srv.holds(bob.files())
}

func TestMoreThanOneCommitIsResumed(t *testing.T) {
	srv, ann, _ := startTeam(t, nil)
	for i := range limits.CommitPaths + 1 {
		ann.write(files{fmt.Sprint(i): ""})
	}
	ann.intercepting("commit", loseAnswer).fails("cut")
	if report := ann.mustSync(); report.Count(Sent) != limits.CommitPaths+1 {
		t.Errorf("%d files were sent", report.Count(Sent))
	}
	s, err := ann.open()
	testkit.OK(t, err)
	s.index = &index{}
	all, err := s.list(t.Context(), 0)
	commits := map[string]int{}
	for _, e := range all.entries {
		commits[e.Commit]++
	}
	if stats, _ := srv.Stats(t.Context(), "", time.Time{}); err != nil || len(commits) != 2 || stats.Total.Attempts != limits.CommitPaths+1 {
		t.Errorf("the commits are %v, with %+v and %v", commits, stats.Total, err)
	}
}

func TestAnEmptiedFolderDeletesNothingUnasked(t *testing.T) {
	first := files{"a": "1", "d/b": "2", ".hidden": "3"}
	srv, ann, bob := startTeam(t, first)
	ann.remove("a", "d").fails("all of its files are gone")
	ann.remove(stateDir).syncs("pulled a", "pulled d/b")
	srv.holds(first)
	bob.remove("a", "d").insisting(".").syncs("deleted a", "deleted d/b")
}

func TestAnotherPrefixServerOrFormatIsRefused(t *testing.T) {
	first := files{"a": "1", "b": "2"}
	srv, ann, bob := startTeam(t, first)
	ann.Prefix = new("other")
	ann.fails(`belongs to the prefix "team/"`)
	ann.Prefix = nil
	ann.syncs()

	other := startServer(t)
	other.agent("cy").write(files{"a": "x", "b": "y", "c": "z"}).mustSync()
	ann.Call = other.call
	ann.fails("another server")
	ann.Call = srv.call
	ann.syncs()
	ann.holds(first)

	bob.write(files{indexFile: "turngate folder index 3 00000000\n"}).fails("newer turngate")
	bob.write(files{indexFile: "turngate folder index 1 00000000\nrubbish"}).fails("damaged")
	bob.remove(stateDir).syncs()
}

func TestAPurgedDocumentIsNeitherRemovedNorSentAgain(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"a": "1", "again": "2", "secret": "3", "z": "4"})
	testkit.OK(t, srv.Purge(t.Context(), "team/secret"))
	ann.syncs("conflict secret")
	ann.write(files{"secret": "33"}).syncs("conflict secret")
	ann.remove("secret").syncs()

	testkit.OK(t, srv.Purge(t.Context(), "team/again"))
	srv.create("again", "new")
	bob.syncs("conflict again", "conflict secret")
	bob.holds(files{"a": "1", "again": "2", "secret": "3", "z": "4"})
	bob.remove("again").insisting("secret").syncs("pulled again", "sent secret")
}

func TestARestoredServerTakesNoWorkAway(t *testing.T) {
	t.Parallel()
	live, backup := t.TempDir(), t.TempDir()
	ann := &agent{Folder: Folder{Dir: t.TempDir(), Prefix: new("team"), Agent: "ann"}, t: t}
	on := func(name, dir string, use func(server)) {
		t.Run(name, func(t *testing.T) {
			srv := startServerIn(t, dir)
			ann.Call, ann.t = srv.call, t
			use(srv)
		})
	}
	on("before the backup", live, func(server) { ann.write(files{"a": "1\n", "b": "1\n"}).mustSync() })
	testkit.OK(t, os.CopyFS(backup, os.DirFS(live)))
	later := files{"a": "1\n", "b": "2\n", "c": "2\n"}
	on("after the backup", live, func(server) { ann.write(later).mustSync() })
	on("after the restore", backup, func(srv server) {
		for range 3 { // The same numbers now stand for other versions.
			_, err := srv.Append(t.Context(), "team/b", []byte("other\n"), gate.Options{})
			testkit.OK(t, err)
		}
		ann.syncs("conflict b", "conflict c")
		ann.holds(later)
		ann.insisting(".").syncs("sent b", "sent c")
		srv.holds(later)
	})
}

func TestAnInterruptedRemovalIsNotTakenForADelete(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"a": "1", "b": "2"})
	ann.remove("a").write(files{"b": "3"}).mustSync()
	bob.intercepting("get_all", loseAnswer).fails("cut")
	ann.write(files{"a": "1"}).mustSync()
	bob.syncs("pulled a", "pulled b")
	srv.holds(files{"a": "1", "b": "3"})
}
