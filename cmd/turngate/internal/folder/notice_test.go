package folder

import (
	"os"
	"testing"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
)

// dropNotices checks that some keys have notices, and removes those.
func (srv server) dropNotices(keys ...string) {
	srv.t.Helper()
	for _, key := range keys {
		_, err := srv.Get(srv.t.Context(), "team/"+noticeKey(key))
		testkit.OK(srv.t, err)
		testkit.OK(srv.t, srv.Purge(srv.t.Context(), "team/"+noticeKey(key)))
	}
}

func TestOthersAreToldOfAFileThatCanNoLongerBeSent(t *testing.T) {
	first := files{"d/grows": "small", "link": "l", "z": "z"}
	srv, ann, bob := startTeam(t, first)
	testkit.OK(t, os.Truncate(ann.path("d/grows"), limits.Document+1))
	testkit.OK(t, os.Symlink("z", ann.remove("link").path("link")))
	for range 2 {
		ann.says("others keep the last version", "failed d/grows", "failed link")
		bob.says("changed by ann", "outdated d/grows", "outdated link")
	}
	bob.holds(first)

	ann.remove("link").write(files{"d/grows": "less"}).syncs("sent d/grows", "deleted link")
	bob.syncs("pulled d/grows", "removed link")
	srv.holds(files{"d/grows": "less", "z": "z"})
}

func TestANoticeDoesNotKeepAFileFromReplacingItsFolder(t *testing.T) {
	srv, ann, _ := startTeam(t, files{"lib/x": "x", "z": "z"})
	testkit.OK(t, os.Symlink("../z", ann.remove("lib/x").path("lib/x")))
	ann.syncs("failed lib/x")

	testkit.OK(t, os.RemoveAll(ann.path("lib")))
	ann.write(files{"lib": "a file"}).syncs("sent lib", "deleted lib/x")
	srv.holds(files{"lib": "a file", "z": "z"})
}
