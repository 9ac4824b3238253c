package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/turngate/turngate/cmd/turngate/internal/ignore"
)

const gitName = ".git"

// repository is what a sync needs to know of a git working tree. It is read from git's files, so git need not be installed.
type repository struct {
	// exclude is the content of info/exclude.
	exclude []byte
	// reflog has a line for each time that HEAD has moved, and logged is the file system's time of the last.
	reflog []string
	logged int64
}

// readRepository reads the repository whose working tree begins at top.
func readRepository(top string) (r repository, err error) {
	own := pointedTo(top, gitName, "gitdir: ", filepath.Join(top, gitName))
	shared := pointedTo(own, "commondir", "", own)
	if r.exclude, err = readIfThere(filepath.Join(shared, "info", "exclude")); err != nil {
		return r, err
	}
	name := filepath.Join(own, "logs", "HEAD")
	reflog, err := readIfThere(name)
	r.reflog = slices.Collect(strings.Lines(string(reflog)))
	if info, err := os.Stat(name); err == nil {
		r.logged = stampOf(info).Changed
	}
	return r, err
}

// pointedTo returns the path that a file in dir names after a label, as in a linked working tree or a submodule.
func pointedTo(dir, file, label, otherwise string) string {
	content, err := os.ReadFile(filepath.Join(dir, file))
	target, labelled := strings.CutPrefix(strings.TrimSpace(string(content)), label)
	switch {
	case err != nil || !labelled:
		return otherwise
	case filepath.IsAbs(target):
		return target
	}
	return filepath.Join(dir, target)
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
	rules = rules.WithOuter(keyOf(way), t.repositories["."].exclude)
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
