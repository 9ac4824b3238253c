//go:build examples

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
)

// hook runs the recipe's command for an event as Claude Code does, and checks its exit code and what the model is told.
func (s shell) hook(event, fields string, code int, told string) {
	s.t.Helper()
	var settings struct {
		Env   map[string]string
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	data, err := os.ReadFile(filepath.Join(s.dir, ".claude/settings.json"))
	testkit.OK(s.t, err)
	testkit.OK(s.t, json.Unmarshal(data, &settings))
	cmd := exec.CommandContext(s.t.Context(), "sh", "-c", settings.Hooks[event][0].Hooks[0].Command)
	cmd.Env = environ("TURNGATE_URL="+s.url, "TURNGATE_AGENT="+s.agent, "CLAUDE_PROJECT_DIR="+s.dir, "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))
	for name, value := range settings.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"cwd":%q,"hook_event_name":%q,%s}`, s.dir, event, fields))
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.t.TempDir(), &stdout, &stderr
	_ = cmd.Run()
	shown := map[int]string{0: stdout.String(), 2: stderr.String()}[code]
	if got := cmd.ProcessState.ExitCode(); got != code || !strings.Contains(shown, told) || told == "" && shown != "" {
		s.t.Fatalf("%s ended with %d, want %d and %q:\n%s%s", event, got, code, told, &stdout, &stderr)
	}
}

func TestExampleHooks(t *testing.T) {
	w := newRig(t).serve()
	ann, bob := w.shell("ann"), w.shell("bob")
	const prompt, stopping = `"prompt":"Plan the party."`, `"stop_hook_active":false`
	write := func(s shell, content string, code int, told string) {
		t.Helper()
		s.write("shared/plan.md", content)
		s.hook("PostToolUse", fmt.Sprintf(`"tool_name":"Write","tool_input":{"file_path":"shared/plan.md","content":%q}`, content), code, told)
	}
	for _, s := range []shell{ann, bob} {
		testkit.OK(t, os.CopyFS(filepath.Join(s.dir, ".claude"), os.DirFS("../examples/claude-code")))
		s.hook("UserPromptSubmit", prompt, 0, "")
	}
	write(ann, "# Plan\n", 0, "")
	bob.hook("UserPromptSubmit", prompt, 0, "pulled    plan.md: by ann")
	write(bob, "# Plan\nvenue\n", 0, "")
	ann.hook("PostToolUse", `"tool_name":"Bash","tool_input":{"command":"ls"}`, 2, "pulled    plan.md: by bob")
	write(ann, "# Plan\ncake\n", 2, "cannot know whether you meant that")
	ann.holds("shared/plan.md", "# Plan\nvenue\n")
	ann.write("shared/plan.md", "# Plan\nvenue\ncake\n")
	ann.hook("PostToolUseFailure", `"tool_name":"Bash","error":"Exit code 1"`, 0, "")
	ann.run(0, "cake", "", "doc", "get", "shared/plan.md")

	write(ann, "# Ann's\nvenue\ncake\n", 0, "")
	write(bob, "# Bob's\nvenue\n", 2, "delete the copy")
	bob.hook("Stop", stopping, 2, "conflict  plan.md")
	bob.hook("Stop", `"stop_hook_active":true`, 1, "")
	write(bob, "# Ours\nvenue\ncake\n", 0, "")
	bob.hook("Stop", stopping, 0, "")
	ann.hook("Stop", stopping, 0, "")
	ann.hook("UserPromptSubmit", prompt, 0, "pulled    plan.md: by bob")
	ann.hook("UserPromptSubmit", prompt, 0, "")
	ann.write("shared/more.md", "more\n")
	ann.hook("Stop", stopping, 0, "")
	for _, name := range []string{"plan.md", "more.md"} {
		testkit.OK(t, os.Remove(filepath.Join(ann.dir, "shared", name)))
	}
	ann.hook("PostToolUse", `"tool_name":"Bash","tool_input":{"command":"rm shared/*.md"}`, 2, "all of its files are gone")
	w.kill()
	bob.hook("UserPromptSubmit", prompt, 1, "")
}

func TestExampleFolderIgnoresWhatGitDoes(t *testing.T) {
	ann := newRig(t).serve().shell("ann")
	testkit.OK(t, os.MkdirAll(filepath.Join(ann.dir, "a/b/c"), 0o777))
	git := func(args ...string) []string {
		cmd := exec.CommandContext(t.Context(), "git", append([]string{"-c", "core.excludesFile=", "-C", ann.dir}, args...)...)
		out, err := cmd.Output()
		testkit.OK(t, err)
		return strings.Fields(string(out))
	}
	git("init", "--quiet", "--template=")
	for _, folder := range []string{"", "a/", "a/b/", "a/b/c/"} {
		for _, name := range []string{"x.log", "y.log", "7.txt", "#n", "!n", "]"} {
			ann.write(folder+name, "")
		}
	}
	patterns := []string{
		"*.log", "!x.log", "/x.log", "b/", "!b/", "a/b", "/*", "!/a", "a/*", "!a/b/", "**/c", "a/**/y.log", "b/**", "*", "!*/",
		"[[:digit:]].*", "[!x].log", "[]]", `\#n`, `\!n`, "#n", "?.txt  ", "x.log/", "*/x.log", "**/", "b/**/", "**.log", "/", "!",
	}
	for i := range 3 * len(patterns) {
		pick := func(step int) string { return patterns[(i*step+i/len(patterns)*(step-1))%len(patterns)] + "\r\n" }
		outer, inner := pick(1)+pick(3), pick(5)+pick(7)
		ann.write(".gitignore", outer)
		ann.write("a/.gitignore", inner)
		got := slices.DeleteFunc(strings.Fields(ann.run(0, "", "", "doc", "status", ".")), func(word string) bool { return word == "send" })
		if want := git("ls-files", "--others", "--exclude-standard"); !slices.Equal(got, want) {
			t.Errorf("with %q and %q, a sync would send %q, and git would add %q", outer, inner, got, want)
		}
	}
}
