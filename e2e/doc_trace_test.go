package e2e

import (
	"encoding/json"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
)

func TestAShellSeesWhatIsStaleAndRevertsACommit(t *testing.T) {
	besideChaos(t)
	ann := newRig(t).serve().shell("ann")
	ann.run(0, "", `{"writes": [{"op": "create", "path": "sum", "content": "none\n"}], "depends_on": [{"path": "note", "version": 0}]}`, "doc", "commit")
	ann.run(4, "nothing has changed", "", "doc", "wait", "--stale", "--wait", "0s")
	created := ann.run(0, "", `{"writes": [{"op": "create", "path": "note", "content": "one\n"}, {"op": "create", "path": "other", "content": ""}]}`, "doc", "commit", "--json")
	ann.run(0, "STALE BECAUSE OF\nsum ", "", "doc", "wait", "--stale")
	ann.run(0, "It is stale, because of note.", "", "doc", "get", "sum")
	ann.run(0, "+one\n", "", "doc", "sources", "sum")

	var commit struct {
		Results []struct{ Version json.Number }
	}
	testkit.OK(t, json.Unmarshal([]byte(created), &commit))
	ann.run(0, "", "", "doc", "mv", "other", "moved")
	ann.run(0, "\nmoved ", "", "doc", "revert", "note", "--version", commit.Results[0].Version.String(), "--commit")
	ann.run(0, `{"documents":[]}`, "", "doc", "ls", "--stale", "--json")
}
