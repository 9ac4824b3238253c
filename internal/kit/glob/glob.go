// Package glob translates patterns for paths into regular expressions, which match in linear time.
//
// In both syntaxes "*" and "?" stay within a segment, "**/" is any number of folders, and "\" escapes.
// A set such as "[a-z]", "[!a-z]" or "[[:digit:]]" is one character, and never a slash.
package glob

import (
	"errors"
	"regexp"
	"strings"
)

// Syntax is one of the two ways to read a pattern.
type Syntax int

const (
	// Search is for finding documents. It has choices, as in "{a,b}", and "**" crosses segments wherever it stands.
	Search Syntax = iota
	// Git is that of a .gitignore. Braces are plain, and "**" is the same as "*" unless it is a whole segment.
	Git
)

// Compile returns an expression for the paths that match a pattern as a whole.
func (s Syntax) Compile(pattern string) (*regexp.Regexp, error) {
	var expression strings.Builder
	choices := 0
	for rest := pattern; rest != ""; {
		beginsSegment := rest == pattern || pattern[len(pattern)-len(rest)-1] == '/'
		token := nextToken.FindString(rest)
		rest = rest[len(token):]
		var part string
		switch {
		case token[0] == '*':
			part, rest = s.stars(len(token), beginsSegment, rest)
		case token == "?":
			part = "[^/]"
		case token == "[":
			var err error
			if part, rest, err = s.set(rest); err != nil {
				return nil, err
			}
		case token == "{" && s == Search:
			part = "(?:"
			choices++
		case token == "," && choices > 0:
			part = "|"
		case token == "}" && choices > 0:
			part = ")"
			choices--
		case token == `\`:
			return nil, errors.New(`it ends in a \ that escapes nothing`)
		default:
			part = regexp.QuoteMeta(strings.TrimPrefix(token, `\`))
		}
		expression.WriteString(part)
	}
	if choices > 0 {
		return nil, errors.New(`a { is not closed; close it, or put \ before it`)
	}
	return regexp.Compile("(?s)^" + expression.String() + "$")
}

// nextToken finds a run of stars, or else one character, which may be escaped.
var nextToken = regexp.MustCompile(`(?s)^(?:\*+|\\?.)`)

// stars translates a run of stars, given the pattern that follows it. It returns what is left of that.
func (s Syntax) stars(count int, beginsSegment bool, after string) (expression, rest string) {
	endsSegment := after == "" || after[0] == '/' || strings.HasPrefix(after, `\/`)
	if count == 1 || s == Git && (!beginsSegment || !endsSegment) {
		return "[^/]*", after
	}
	if rest, isFolders := strings.CutPrefix(after, "/"); isFolders {
		return "(?:.*/)?", rest
	}
	return ".*", after
}
