package folder

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/turngate/turngate/cmd/turngate/internal/ignore"
)

const gitName = ".git"

// repository is what a sync needs to know of a git working tree. Git need not be installed.
type repository struct {
	// exclude is the patterns of the user's own ignore file, and then those of info/exclude.
	exclude [][]byte
	// reflog has a line for each time that HEAD has moved, and logged is the file system's time of the last.
	reflog []string
	logged int64
}

// readRepository reads the repository whose working tree begins at top.
func readRepository(top string) (r repository, err error) {
	own := pointedTo(top, gitName, "gitdir: ", filepath.Join(top, gitName))
	shared := pointedTo(own, "commondir", "", own)
	for _, name := range []string{usersIgnoreFile(top), filepath.Join(shared, "info", "exclude")} {
		patterns, err := readIfThere(name)
		if err != nil {
			return r, err
		}
		r.exclude = append(r.exclude, patterns)
	}
	name := filepath.Join(own, "logs", "HEAD")
	reflog, err := readIfThere(name)
	r.reflog = slices.Collect(strings.Lines(string(reflog)))
	if info, err := os.Stat(name); err == nil {
		r.logged = stampOf(info).Changed
	}
	return r, err
}

// usersIgnoreFile returns the file whose patterns hold in all of a user's repositories.
// Only git can say whether one is configured, since its settings may include others on conditions.
func usersIgnoreFile(top string) string {
	configured, _ := exec.CommandContext(context.Background(), "git", "-C", top, "config", "--path", "core.excludesFile").Output()
	if name := strings.TrimSuffix(string(configured), "\n"); name != "" {
		return seenFrom(top, name)
	}
	home, _ := os.UserHomeDir() // Without one, there is no such file.
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "ignore")
}

// pointedTo returns the path that a file in dir names after a label, as in a linked working tree or a submodule.
func pointedTo(dir, file, label, otherwise string) string {
	content, err := os.ReadFile(filepath.Join(dir, file))
	target, labelled := strings.CutPrefix(strings.TrimSpace(string(content)), label)
	if err != nil || !labelled {
		return otherwise
	}
	return seenFrom(dir, target)
}

// seenFrom resolves a path that may be relative to dir.
func seenFrom(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func readIfThere(name string) ([]byte, error) {
	content, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// readSurroundings returns the rules that reach a folder from outside, and notes the repository that it is a part of.
func (t *tree) readSurroundings(dir string) (ignore.Rules, error) {
	rules := ignore.Defaults()
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	top := workingTreeOf(dir)
	if err != nil || top == "" || top == dir {
		return rules, err
	}
	if t.repositories["."], err = readRepository(top); err != nil {
		return nil, err
	}
	way, _ := filepath.Rel(top, dir) // Both are absolute.
	way = filepath.ToSlash(way) + "/"
	for _, patterns := range t.repositories["."].exclude {
		rules = rules.WithOuter(keyOf(way), patterns)
	}
	for way != "" {
		patterns, err := readIfThere(filepath.Join(top, ignore.File))
		if err != nil {
			return nil, err
		}
		rules = rules.WithOuter(keyOf(way), patterns)
		inner, rest, _ := strings.Cut(way, "/")
		top, way = filepath.Join(top, inner), rest
	}
	return rules, nil
}

// workingTreeOf returns the top of the git working tree that has a folder, or "".
func workingTreeOf(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, gitName)); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// mark returns the last line of the reflog.
func (r repository) mark() string {
	if len(r.reflog) == 0 {
		return ""
	}
	return r.reflog[len(r.reflog)-1]
}

// switchSince returns git's words for a checkout, a reset or a stash since a mark, or "". A checkout
// does not count if it stays at its commit, as for a new branch, or if a later one has come back.
func (r repository) switchSince(mark string) string {
	first := len(r.reflog)
	for first > 0 && r.reflog[first-1] != mark {
		first--
	}
	var home, away string
	for _, line := range r.reflog[first:] {
		from, rest, _ := strings.Cut(line, " ")
		to, _, _ := strings.Cut(rest, " ")
		_, message, _ := strings.Cut(strings.TrimSpace(line), "\t")
		switch {
		case strings.HasPrefix(message, "reset:"):
			return message
		case !strings.HasPrefix(message, "checkout:"):
		case away == "" && from != to:
			home, away = from, message
		case to == home:
			away = ""
		}
	}
	return away
}
