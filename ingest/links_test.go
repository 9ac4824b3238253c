package ingest_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAProgramThatRunsNoWorkerLinksNoServerAndNoMetrics(t *testing.T) {
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".", "../admin", "../gate", "../responder", "../kv").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, packages)
	}
	for _, heavy := range []string{"github.com/nats-io/nats-server", "github.com/prometheus"} {
		if strings.Contains(string(packages), heavy) {
			t.Errorf("%s is linked", heavy)
		}
	}
}
