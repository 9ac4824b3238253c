package e2e

import (
	"os/exec"
	"regexp"
	"testing"
)

func TestDemoStale(t *testing.T) {
	besideChaos(t)
	want := regexp.MustCompile(`(?s)\nbriefing.md +budget.md\n.*\n\+The hall costs 1400.\n.*Only those 3 of 6 .*Now 0 are stale.*The hall costs 1400. Lunch`)
	if out, err := exec.CommandContext(t.Context(), binary, "demo", "stale").Output(); err != nil || !want.Match(out) {
		t.Errorf("got %v:\n%s", err, out)
	}
}
