// Package ignore decides which paths the .gitignore files of a folder exclude.
package ignore

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/turngate/turngate/internal/kit/glob"
)

// File is the name of the file that holds a folder's patterns.
const File = ".gitignore"

// Rules are the patterns that apply in one folder, with those of the outermost file first.
type Rules []rule

type rule struct {
	// folder is where the pattern was written. It is empty or ends in a slash.
	folder string
	// skip is how much of a [bytewise] path that folder takes up.
	skip int
	// A pattern with a slash is for the path from that folder. Any other is for a name at any depth.
	anchored bool
	pattern  *regexp.Regexp
	// head and tail are the plain text at both ends of the pattern. They rule most paths out without a match.
	head, tail           string
	negated, foldersOnly bool
}

// With returns the rules for a folder that has a .gitignore. The folder is empty or ends in a slash.
func (rules Rules) With(folder string, content []byte) Rules {
	content, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	rules = slices.Clip(rules)
	for line := range strings.Lines(norm.NFC.String(string(content))) {
		pattern := trim(line)
		if pattern == "" || pattern[0] == '#' {
			continue
		}
		if r, err := parse(folder, pattern); err == nil { // In git, a malformed pattern matches nothing.
			rules = append(rules, r)
		}
	}
	return rules
}

// Exclude reports whether the last pattern that matches a path excludes it.
// The caller checks the folders around the path, since nothing in an excluded folder can be included again.
func (rules Rules) Exclude(file string, isFolder bool) bool {
	return rules.Excluder(file, isFolder) != ""
}

// Excluder returns the path of the .gitignore that excludes a path, or "".
func (rules Rules) Excluder(file string, isFolder bool) string {
	file = bytewise(file)
	name := path.Base(file)
	for i := len(rules) - 1; i >= 0; i-- {
		if r := &rules[i]; (isFolder || !r.foldersOnly) && r.matches(file, name) {
			if r.negated {
				break
			}
			return r.folder + File
		}
	}
	return ""
}

// trim removes a line's ending, and the spaces before it that no backslash protects.
func trim(line string) string {
	line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && trimmed != line {
		return trimmed + " "
	}
	return trimmed
}

func parse(folder, pattern string) (r rule, err error) {
	const special = `*?[]\`
	r = rule{folder: folder, skip: len(bytewise(folder))}
	pattern, r.negated = strings.CutPrefix(bytewise(pattern), "!")
	pattern, r.foldersOnly = strings.CutSuffix(pattern, "/")
	r.anchored = strings.Contains(pattern, "/")
	pattern = strings.TrimPrefix(pattern, "/")
	r.head = pattern
	if first := strings.IndexAny(pattern, special); first >= 0 {
		r.head = pattern[:first]
		r.tail = strings.TrimPrefix(pattern[strings.LastIndexAny(pattern, special)+1:], "/") // "**/" may match no slash.
	}
	r.pattern, err = glob.Git.Compile(pattern)
	return r, err
}

func (r *rule) matches(file, name string) bool {
	if r.anchored {
		name = file[r.skip:]
	}
	return strings.HasPrefix(name, r.head) && strings.HasSuffix(name, r.tail) && r.pattern.MatchString(name)
}

// bytewise turns each byte into a character of its own. Git compares bytes, so there "?" matches only half of "é".
func bytewise(s string) string {
	characters, _ := charmap.ISO8859_1.NewDecoder().String(s) // Every byte has a character.
	return characters
}
