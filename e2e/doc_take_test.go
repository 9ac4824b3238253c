package e2e

import (
	"strings"
	"testing"
)

func TestAShellFindsWaitsForAndTakesTasks(t *testing.T) {
	besideChaos(t)
	ann := newRig(t).serve().shell("ann")
	ann.run(4, "no document under todo/", "", "doc", "take", "todo/")
	ann.run(0, "", strings.Repeat("Dig.\n", 600), "doc", "put", "todo/a b", "--create")
	if found := ann.run(0, "todo/a b:600:Dig.\n", "", "doc", "grep", "-i", "dig", "todo/"); strings.Count(found, "\n") != 600 {
		t.Errorf("grep found %d lines", strings.Count(found, "\n"))
	}
	ann.run(4, "no line matches", "", "doc", "grep", "dig")

	token, _, _ := strings.Cut(ann.run(0, " todo/a b\nDig.\n", "", "doc", "take", "todo/"), " ")
	ann.run(0, "", "", "doc", "append", "todo/a b", "Started.", "--reservation", token)
	ann.run(0, "by ann until", "", "doc", "ls")
	ann.run(4, "nothing has changed", "", "doc", "wait", "todo/", "--wait", "0s")
	ann.run(0, "", "", "doc", "renew", "todo/a b", token, "--ttl", "100ms")
	ann.run(0, "free after take 1", "", "doc", "wait", "todo/")
	ann.run(5, "your hold has expired", "", "doc", "rm", "todo/a b", "--reservation", token)

	token, _, _ = strings.Cut(ann.run(0, "(take 2)", "", "doc", "take", "todo/"), " ")
	ann.run(0, "is deleted", "", "doc", "rm", "todo/a b", "--reservation", token)
}
