package turngate_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/turngate/turngate/"

// layers is the architecture. A package may import those of its own layer, and of the layers below it.
var layers = [][]string{
	{"cmd", "e2e", "examples"},
	{"pipeline"},
	{"api"},
	{"admin", "ingest"},
	{"responder/worker"},
	{"responder"},
	{"gate", "kv"},
	{"internal"},
	{"chat"},
}

// layerOf returns the index of the first layer that has a package, or -1.
func layerOf(path string) int {
	return slices.IndexFunc(layers, func(folders []string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path+"/", module+folder+"/") })
	})
}

// list returns a line for each package: its path, and then the packages in one of its fields.
func list(t *testing.T, field string, patterns ...string) (lines [][]string) {
	format := `{{if .GoFiles}}{{.ImportPath}} {{join .` + field + ` " "}}{{end}}`
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"list", "-f", format}, patterns...)...).Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list printed %q, and ended with %v", out, err)
	}
	for line := range strings.Lines(string(out)) {
		lines = append(lines, strings.Fields(line))
	}
	return lines
}

func TestEveryImportRunsDown(t *testing.T) {
	for _, line := range list(t, "Imports", "./...") {
		importer := line[0]
		if layerOf(importer) < 0 {
			t.Errorf("%s is in no layer", importer)
		}
		for _, imported := range line[1:] {
			if strings.HasPrefix(imported, module) && layerOf(imported) < layerOf(importer) {
				t.Errorf("%s imports %s, which stands above it", importer, imported)
			}
		}
	}
}

func TestOnlyAPipelineLinksTheServerAndTheWorker(t *testing.T) {
	for _, line := range list(t, "Deps", "./api", "./admin", "./ingest", "./responder", "./gate", "./kv") {
		for _, heavy := range []string{"github.com/nats-io/nats-server/v2/server", "github.com/prometheus/client_golang/prometheus", module + "responder/worker"} {
			if slices.Contains(line, heavy) {
				t.Errorf("%s links %s", line[0], heavy)
			}
		}
	}
}
