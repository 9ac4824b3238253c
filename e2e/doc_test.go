package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/turngate/turngate/internal/testkit"
)

// shell is an agent with a folder of its own.
type shell struct {
	*worker
	agent, dir string
}

func (w *worker) shell(agent string) shell { return shell{w, agent, w.t.TempDir()} }

// run checks the exit code and a part of either output, and returns standard output.
func (s shell) run(code int, part, stdin string, args ...string) string {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := s.command(args...)
	cmd.Dir, cmd.Env = s.dir, append(cmd.Env, "TURNGATE_AGENT="+s.agent)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	_ = cmd.Run()
	if got := cmd.ProcessState.ExitCode(); got != code || !strings.Contains(stdout.String()+stderr.String(), part) {
		s.t.Fatalf("%q ended with %d, want %d and %q:\n%s%s", args, got, code, part, &stdout, &stderr)
	}
	return stdout.String()
}

func (s shell) write(file, content string) {
	testkit.OK(s.t, os.WriteFile(filepath.Join(s.dir, file), []byte(content), 0o600))
}

func (s shell) holds(pattern, want string) {
	s.t.Helper()
	files, _ := filepath.Glob(filepath.Join(s.dir, pattern))
	if len(files) != 1 {
		s.t.Fatalf("%s matches %q", pattern, files)
	}
	if got, err := os.ReadFile(files[0]); string(got) != want || err != nil {
		s.t.Fatalf("%s holds %q, %v; want %q", pattern, got, err, want)
	}
}

func TestDocCommands(t *testing.T) {
	besideChaos(t)
	ann := newRig(t).serve().shell("ann")
	const binary = "\xff\x00\x1b\r\n"
	ann.run(0, "version 1", "one\n", "doc", "put", "plan.md", "--create")
	if got := ann.run(0, "version 2", "", "doc", "append", "plan.md", "two"); got != "" {
		t.Errorf("an append printed %q", got)
	}
	ann.run(3, "+two", "x", "doc", "put", "plan.md", "--version", "1", "--tokens", "40")
	ann.run(3, `"reason":"stale"`, "", "doc", "rm", "plan.md", "--version", "1", "--json")
	ann.run(1, "--version N", "x", "doc", "put", "plan.md")
	ann.run(0, `"content":"1\ntwo\n"`, "", "doc", "edit", "plan.md", "--old", "one", "--new", "1", "--json")
	ann.run(0, "-one\n+1\n", "", "doc", "diff", "plan.md")
	ann.run(0, "refused: stale", "", "doc", "log", "plan.md")
	ann.run(0, `["-one"]`, "", "doc", "history", "plan.md", "ONE")
	ann.run(0, "plan.md", "", "doc", "ls", "--contains", "LAN")
	ann.run(0, "40 or more", "", "doc", "stats")
	ann.run(4, "no document", "", "doc", "get", "nothing")
	ann.run(0, "", binary, "doc", "put", "a/bin", "--create")
	if got := ann.run(0, "", "", "doc", "get", "a/bin"); got != binary {
		t.Errorf("got %q", got)
	}
	ann.run(0, "a/bin", "", "doc", "ls", "a/")
	token := strings.TrimSpace(ann.run(0, "yours", "", "doc", "reserve", "plan.md"))
	ann.run(5, `by "ann"`, "", "doc", "append", "plan.md", "x")
	ann.run(0, "deleted", "", "doc", "rm", "plan.md", "--version", "6", "--reservation", token)
	ann.run(0, "yours", "", "doc", "reserve", "plan.md")
	ann.run(0, "holder  ann", "", "doc", "queue", "plan.md")
	ann.run(0, "plan.md  ann", "", "doc", "queue")
	ann.run(0, "nothing was broken", "", "doc", "break", "plan.md", "--holder", "another")
	ann.run(0, "no longer reserved by ann", "", "doc", "break", "plan.md")
	ann.run(0, "purged", "", "doc", "purge", "plan.md")
	ann.run(4, "no version", "", "doc", "get", "plan.md", "--version", "1")
}

func TestPullAndPush(t *testing.T) {
	besideChaos(t)
	w := newRig(t).serve()
	ann, bob := w.shell("ann"), w.shell("bob")
	ann.write("p", "a\nb\nc\n")
	ann.run(1, "was not pulled", "", "doc", "push", "p")
	ann.run(0, "version 1", "", "doc", "push", "p", "plan")
	bob.run(0, "", "", "doc", "pull", "plan")
	bob.run(0, "has not changed", "", "doc", "push", "plan")

	ann.write("p", "A\nb\nc\n")
	ann.run(0, "", "", "doc", "push", "p")
	bob.write("plan", "a\nb\nC\n")
	bob.run(3, "+A", "", "doc", "push", "plan")
	bob.run(1, "not pushed", "", "doc", "pull", "plan")
	bob.run(0, "Others changed", "", "doc", "push", "plan", "--merge")
	bob.holds("plan", "A\nb\nC\n")

	ann.write("p", "A\nb\nmine\n")
	ann.run(3, "line 3", "", "doc", "push", "p", "--merge")
	ann.run(0, "Your changes are in", "", "doc", "pull", "plan", "p", "--force")
	ann.holds("p", "A\nb\nC\n")
	ann.holds("p.mine-*", "A\nb\nmine\n")

	ann.run(0, "has not changed", "", "doc", "push", "p", "--reservation", strings.TrimSpace(ann.run(0, "", "", "doc", "reserve", "plan")))
	bob.run(0, "", "", "doc", "rm", "plan", "--version", "4")
	ann.write("p", "again\n")
	ann.run(3, "name its path", "", "doc", "push", "p")
	ann.run(0, "", "", "doc", "push", "p", "plan")
}

func TestMCP(t *testing.T) {
	besideChaos(t)
	w := newRig(t).serve()
	stdio := w.command("mcp")
	stdio.Env = append(stdio.Env, "TURNGATE_AGENT=planner")
	for name, transport := range map[string]mcp.Transport{
		"stdio": &mcp.CommandTransport{Command: stdio},
		"http":  &mcp.StreamableClientTransport{Endpoint: w.url + "/mcp"},
	} {
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), transport, nil)
		testkit.OK(t, err)
		call := func(tool, args string, fails bool, part string) (version string) {
			t.Helper()
			arguments := json.RawMessage(`{"path":"` + name + `",` + args + `}`)
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
			testkit.OK(t, err)
			text := result.Content[0].(*mcp.TextContent).Text
			if result.IsError != fails || !strings.Contains(text, part) {
				t.Errorf("%s over %s: %s", tool, name, text)
			}
			return regexp.MustCompile(`"version":\d+`).FindString(text)
		}
		base := call("doc_create", `"content":"{}"`, false, `"size":2`)
		call("doc_log", `"limit":1`, false, map[string]string{"stdio": `"agent":"planner"`, "http": `"agent":"test"`}[name])
		call("doc_patch", base+`,"patch":{"n":12345678901234567890}`, false, `"size":26`)
		call("doc_put", `"content":"x"`, true, "does not name the version")
		call("doc_put", base+`,"content":"x"`, true, `+{"n":12345678901234567890}`)
		call("doc_get", base, false, `"content":"{}"`)

		var needVersion []string
		for tool, err := range session.Tools(t.Context(), nil) {
			var schema struct{ Required []string }
			encoded, _ := json.Marshal(tool.InputSchema)
			if testkit.OK(t, err); json.Unmarshal(encoded, &schema) == nil && slices.Contains(schema.Required, "version") {
				needVersion = append(needVersion, tool.Name)
			}
		}
		if !slices.Equal(needVersion, []string{"doc_delete", "doc_patch", "doc_put", "doc_revert", "doc_revert_commit"}) {
			t.Errorf("the tools that require a version are %q", needVersion)
		}
		testkit.OK(t, session.Close())
	}
}

func TestDemoAgents(t *testing.T) {
	besideChaos(t)
	out, err := exec.CommandContext(t.Context(), binary, "demo", "agents").CombinedOutput()
	testkit.OK(t, err)
	words := strings.Join(strings.Fields(string(out)), " ")
	for _, row := range []string{"ungated 1 of 5 5 0", "redo 5 of 5 9 4", "append 5 of 5 5 0", "edit 5 of 5 5 0", "merge 5 of 5 5 0", "first 5 of 5 5 0"} {
		if !strings.Contains(words, row) {
			t.Errorf("no row %q in:\n%s", row, out)
		}
	}
	// The bounds are seven standard deviations from 750.
	if lost, _ := strconv.Atoi(regexp.MustCompile(`(\d+) of 1000`).FindStringSubmatch(words)[1]); lost < 650 || lost > 850 {
		t.Errorf("%d writes were lost", lost)
	}
}
