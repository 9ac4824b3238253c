package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

// files is contents by path.
type files map[string]string

// server is a pipeline whose folders use the prefix "team".
type server struct {
	*gate.Gate
	t    *testing.T
	call api.Caller
}

func startServer(t *testing.T) server { return startServerIn(t, t.TempDir()) }

func startServerIn(t *testing.T, dir string) server {
	bot := pipelinetest.Start(t, pipeline.Config{DataDir: dir})
	return server{bot.Gate(), t, api.Client{URL: bot.URL()}.Call}
}

// startTeam returns two agents whose folders agree on some files.
func startTeam(t *testing.T, first files) (srv server, ann, bob *agent) {
	t.Parallel()
	srv = startServer(t)
	ann, bob = srv.agent("ann"), srv.agent("bob")
	ann.write(first).mustSync()
	bob.mustSync()
	return srv, ann, bob
}

func (srv server) create(path, content string) {
	_, err := srv.Create(srv.t.Context(), "team/"+path, []byte(content), gate.Options{})
	testkit.OK(srv.t, err)
}

func (srv server) holds(want files) {
	srv.t.Helper()
	listing, err := srv.List(srv.t.Context(), "team/", "", 0)
	testkit.OK(srv.t, err)
	got := files{}
	for _, e := range listing.Documents {
		doc, err := srv.Get(srv.t.Context(), e.Path)
		testkit.OK(srv.t, err)
		got[strings.TrimPrefix(e.Path, "team/")] = string(doc.Content)
	}
	if !maps.Equal(got, want) {
		srv.t.Fatalf("the server has %.80q, want %.80q", got, want)
	}
}

type agent struct {
	Folder
	t      *testing.T
	hasGit bool
}

func (srv server) agent(name string) *agent {
	return &agent{Folder: Folder{Dir: srv.t.TempDir(), Prefix: new("team"), Call: srv.call, Agent: name}, t: srv.t}
}

func (a *agent) path(name string) string { return filepath.Join(a.Dir, name) }

func (a *agent) write(contents files) *agent {
	for name, content := range contents {
		testkit.OK(a.t, os.MkdirAll(filepath.Dir(a.path(name)), 0o777))
		testkit.OK(a.t, os.WriteFile(a.path(name), []byte(content), 0o666))
	}
	return a
}

func (a *agent) remove(names ...string) *agent {
	for _, name := range names {
		testkit.OK(a.t, os.RemoveAll(a.path(name)))
	}
	return a
}

// insisting returns the agent with --mine for some paths.
func (a *agent) insisting(paths ...string) *agent {
	insistent := *a
	insistent.Mine = paths
	return &insistent
}

func (a *agent) confirming() *agent {
	sure := *a
	sure.Confirmed = true
	return &sure
}

func (a *agent) rename(from, to string) *agent {
	testkit.OK(a.t, os.MkdirAll(filepath.Dir(a.path(to)), 0o777))
	testkit.OK(a.t, os.Rename(a.path(from), a.path(to)))
	return a
}

// intercepting returns the agent with each call of an operation passed through a function.
func (a *agent) intercepting(operation string, around func(send func() error) error) *agent {
	intercepted := *a
	intercepted.Call = func(ctx context.Context, call api.Call) (answer []byte, err error) {
		if call.Operation != operation {
			return a.Call(ctx, call)
		}
		err = around(func() (err error) {
			answer, err = a.Call(ctx, call)
			return err
		})
		return answer, err
	}
	return &intercepted
}

var errCut = errors.New("the connection was cut")

func loseAnswer(send func() error) error { return errors.Join(send(), errCut) }

func (a *agent) mustSync() Report {
	a.t.Helper()
	report, err := a.Sync(a.t.Context())
	testkit.OK(a.t, err)
	return report
}

// syncs checks the whole report, given as lines like "sent a.md".
func (a *agent) syncs(want ...string) {
	a.t.Helper()
	a.reports(a.mustSync(), want...)
}

// says is syncs, and also checks that a note has some text.
func (a *agent) says(text string, want ...string) {
	a.t.Helper()
	report := a.mustSync()
	a.reports(report, want...)
	if !slices.ContainsFunc(report.Changes, func(c Change) bool { return strings.Contains(c.Note, text) }) {
		a.t.Fatalf("no note in %q has %q", report.Changes, text)
	}
}

func (a *agent) reports(report Report, want ...string) {
	a.t.Helper()
	var got []string
	for _, c := range report.Changes {
		got = append(got, fmt.Sprint(c.Kind, " ", c.Path))
	}
	if !slices.Equal(got, want) {
		a.t.Fatalf("%s's report is %q, want %q", a.Agent, report.Changes, want)
	}
}

func (a *agent) fails(part string) {
	a.t.Helper()
	if report, err := a.Sync(a.t.Context()); err == nil || !strings.Contains(err.Error(), part) {
		a.t.Fatalf("the sync gave %q and %v, want an error with %q", report.Changes, err, part)
	}
}

func (a *agent) files() files {
	got := files{}
	testkit.OK(a.t, fs.WalkDir(os.DirFS(a.Dir), ".", func(name string, d fs.DirEntry, err error) error {
		if name == stateDir || name == gitName && d.IsDir() && a.hasGit {
			return fs.SkipDir
		}
		if err == nil && d.Type().IsRegular() {
			var content []byte
			content, err = os.ReadFile(a.path(name))
			got[name] = string(content)
		}
		return err
	}))
	return got
}

func (a *agent) holds(want files) {
	a.t.Helper()
	if got := a.files(); !maps.Equal(got, want) {
		a.t.Fatalf("%s has %.80q, want %.80q", a.Agent, got, want)
	}
}

func copyOf(name, content string) string { return copyName(name, sumOf([]byte(content))) }
