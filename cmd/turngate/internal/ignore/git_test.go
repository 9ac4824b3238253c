package ignore

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// starsAfterText finds a form that some versions of git read against their own manual, as if the stars began a segment.
var starsAfterText = regexp.MustCompile(`^[^*?[\\]*[^*?[\\/]\*\*`)

func TestAgreesWithGitOnGeneratedPatterns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	join := func(most int, parts ...string) (text string) {
		for range 1 + random.IntN(most) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	set := func() string {
		return "[" + join(4, "a", "b", "z", "0", "-", "-", "!", "^", "]", "[", `\`, "/", ":", "é", "[:digit:]", "[:punct:]", "[:x:]") + "]"
	}
	name := func() string { return join(2, "a", "a", "b", "z", "0", "-", "]", "[", "!", "{", `\`, " ", "é") }

	dir := t.TempDir()
	var paths []string
	patterns, ignored := map[string]string{}, map[string]bool{}
	for i := range 400 {
		pattern := join(4, "a", "b", "-", "*", "*", "**", "**/", "?", "/", "/", `\`, "!", "{", " ", "é", set(), set(), set())
		if starsAfterText.MatchString(pattern) {
			continue
		}
		folder := fmt.Sprintf("é%d/", i)
		content := join(1, "", "", "*\n!") + pattern + "\n"
		if err := os.Mkdir(filepath.Join(dir, folder), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, folder, File), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
		rules := Rules{}.With(folder, []byte(content))
		for range 40 {
			path := folder + join(1, "", "", name()+"/", name()+"/"+name()+"/") + name()
			paths = append(paths, path)
			patterns[path] = content
			ignored[path] = excludes(rules, folder, path)
		}
	}

	byGit := ignoredByGit(t, dir, paths)
	for path, got := range ignored {
		if got != byGit[path] {
			t.Errorf("%q ignores %q: got %t", patterns[path], path, got)
		}
	}
}

// excludes checks the folders around a path too, as a scan does.
func excludes(rules Rules, folder, path string) bool {
	for i := len(folder); i < len(path); i++ {
		if path[i] == '/' && rules.Exclude(path[:i], true) {
			return true
		}
	}
	return rules.Exclude(path, false)
}

func ignoredByGit(t *testing.T, dir string, paths []string) map[string]bool {
	git := func(input string, args ...string) string {
		command := exec.CommandContext(t.Context(), "git", args...)
		command.Dir = dir
		command.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "HOME=" + dir}
		command.Stdin = strings.NewReader(input)
		output, err := command.Output()
		if err != nil {
			t.Fatalf("git %s: %v", args[0], err)
		}
		return string(output)
	}
	git("", "init")
	ignored := map[string]bool{}
	for path := range strings.SplitSeq(git(strings.Join(paths, "\x00"), "check-ignore", "--stdin", "-z"), "\x00") {
		ignored[path] = true
	}
	return ignored
}
