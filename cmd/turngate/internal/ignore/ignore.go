// Package ignore decides which paths of a folder are left out, by patterns that match as they do in git.
package ignore

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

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
	// skip is how much of a [bytewise] path is taken up by the folder where the pattern was written.
	skip int
	// way leads from that folder to the top, if it is outside.
	way string
	// A pattern with a slash is for the path from that folder. Any other is for a name at any depth.
	anchored bool
	pattern  *regexp.Regexp
	// head and tail are the plain text at both ends of the pattern. They rule most paths out without a match.
	head, tail           string
	negated, foldersOnly bool
}

// litter is what file managers, editors and file systems leave beside the files that they show.
const litter = `
.DS_Store
._*
[Tt]humbs.db
[Dd]esktop.ini
.*.sw[a-p]
*.swp
*.kate-swp
*~
.#*
\#*#
.~lock.*#
~$*
.nfs[0-9a-f][0-9a-f][0-9a-f][0-9a-f]*
.fuse_hidden*
`

// Defaults returns the rules that hold unless a pattern with "!" overrides them.
func Defaults() Rules { return Rules{}.With("", []byte(litter)) }

// WithOuter adds the patterns of a folder outside the top, from which way leads to the top and ends in a slash.
// It drops those that exclude everything in the top, since they only keep the top itself out of git.
func (rules Rules) WithOuter(way string, content []byte) Rules {
	const anyName = "\x00"
	rules = slices.Clip(rules)
	for _, r := range (Rules{}).With("", content) {
		r.way = bytewise(way)
		if r.negated || !r.matches(anyName, anyName) {
			rules = append(rules, r)
		}
	}
	return rules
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
	file = bytewise(file)
	name := path.Base(file)
	for i := len(rules) - 1; i >= 0; i-- {
		if r := &rules[i]; (isFolder || !r.foldersOnly) && r.matches(file, name) {
			return !r.negated
		}
	}
	return false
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
	r = rule{skip: len(bytewise(folder))}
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
		name = r.way + file[r.skip:]
	}
	return strings.HasPrefix(name, r.head) && strings.HasSuffix(name, r.tail) && r.pattern.MatchString(name)
}

// bytewise turns each byte into a character of its own. Git compares bytes, so there "?" matches only half of "é".
func bytewise(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return s
	}
	characters, _ := charmap.ISO8859_1.NewDecoder().String(s) // Every byte has a character.
	return characters
}
