package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const (
	searchedDocuments, searchedSize = 100, 200 << 10
	// absentText is in none of the documents, so each search reads them all.
	absentText = "no such text"
)

// compareSearch looks for a text in the same documents, in the gate and as files. Both have them in memory by then.
func compareSearch(ctx context.Context, g gateStore, dir string, s settings) error {
	folder := filepath.Join(dir, "shelf")
	if err := os.Mkdir(folder, 0o700); err != nil {
		return err
	}
	for i := range searchedDocuments {
		d := document{store: g, key: fmt.Sprint("shelf/", i), value: text(searchedSize)}
		if err := d.write(ctx); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, d.key), d.value, 0o600); err != nil {
			return err
		}
	}
	files := grep{folder: folder}
	a, b, err := alternate(s.rounds,
		func() (result, error) { return measure(ctx, g.CPU, s.slice, g.search) },
		func() (result, error) { return measure(ctx, files.CPU, s.slice, files.search) })
	if err == nil {
		fmt.Printf("\nA search of %d documents of %d KiB takes %.0f µs of CPU, and grep -rF %.0f: %.2f times as much.\n", searchedDocuments, searchedSize>>10, a.cpu, b.cpu, a.cpu/b.cpu)
	}
	return err
}

func (g gateStore) search(ctx context.Context) error {
	answer, err := send(ctx, http.MethodPost, g.url+"/v1/gate/grep", nil, fmt.Appendf(nil, `{"prefix":"shelf/","pattern":%q}`, absentText))
	if err != nil {
		return err
	}
	var found struct{ Searched int }
	if json.Unmarshal(answer.body, &found) != nil || found.Searched != searchedDocuments {
		return answer.failure()
	}
	return nil
}

// grep searches a folder, and sums the CPU time of its runs.
type grep struct {
	folder string
	used   time.Duration
}

func (g *grep) CPU() (time.Duration, error) { return g.used, nil }

func (g *grep) search(ctx context.Context) error {
	const foundNothing = 1
	cmd := exec.CommandContext(ctx, "grep", "-rF", absentText, g.folder)
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != foundNothing {
		return fmt.Errorf("grep did not end as it does when it finds nothing (%w)", err)
	}
	g.used += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return nil
}
