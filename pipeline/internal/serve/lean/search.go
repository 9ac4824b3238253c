package lean

import (
	"cmp"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

func compile(p api.Pattern) (*regexp.Regexp, error) {
	if p.Text == "" || len(p.Text) > limits.Pattern || strings.Contains(p.Text, "\n") {
		return nil, fmt.Errorf("%w: give a pattern of one line, with 1 to %d bytes", gate.ErrInvalid, limits.Pattern)
	}
	expression := p.Text
	if !p.Regex { // The caller cannot see which Unicode form a document has.
		forms := slices.Compact([]string{norm.NFC.String(p.Text), p.Text, norm.NFD.String(p.Text)})
		for i, form := range forms {
			forms[i] = regexp.QuoteMeta(form)
		}
		expression = strings.Join(forms, "|")
	}
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("%w: %w; use RE2 syntax, which has no lookaround or backreferences, or leave regex out to find the literal text", gate.ErrInvalid, err)
	}
	if program, err := syntax.Compile(parsed.Simplify()); err != nil || p.Regex && len(program.Inst) > limits.PatternSteps {
		return nil, fmt.Errorf("%w: the regular expression would be too slow; use smaller counts in its {repeats}", gate.ErrInvalid)
	}
	if p.IgnoreCase {
		expression = "(?i)" + expression
	}
	return regexp.Compile(expression)
}

// Cursor is the last line that a search has looked at.
type Cursor struct {
	Path string
	Line int
}

func (c Cursor) String() string { return c.Path + ":" + strconv.Itoa(c.Line) }

// ParseCursor reads the Next of a search. An empty one is the start.
func ParseCursor(after string) (Cursor, error) {
	if after == "" {
		return Cursor{}, nil
	}
	colon := strings.LastIndexByte(after, ':')
	line, err := strconv.Atoi(after[colon+1:])
	if err != nil || colon < 1 {
		return Cursor{}, fmt.Errorf("%w: after is %.40q; give the next of the search before", gate.ErrInvalid, after)
	}
	return Cursor{Path: after[:colon], Line: line}, nil
}

// Search collects matches from documents that it is given in the order of their paths.
type Search struct {
	pattern     api.Pattern
	expression  *regexp.Regexp
	sieve       sieve
	limit, room int
	isLate      func() bool
	found       api.Found
}

// NewSearch returns a search that stops at a limit of matches, when its answer is full, or once isLate is true.
func NewSearch(p api.Pattern, limit int, isLate func() bool) (*Search, error) {
	if limit < 0 || limit > limits.Page {
		return nil, fmt.Errorf("%w: the limit is %d; ask for 1 to %d", gate.ErrInvalid, limit, limits.Page)
	}
	expression, err := compile(p)
	if err != nil {
		return nil, err
	}
	parsed, err := syntax.Parse(expression.String(), syntax.Perl)
	if err != nil {
		return nil, err
	}
	return &Search{
		pattern: p, expression: expression, sieve: sieveFor(parsed), limit: cmp.Or(limit, limits.LeanPage), room: limits.LeanAnswer,
		isLate: isLate, found: api.Found{Matches: []api.Match{}},
	}, nil
}

// Scan looks at a document's lines past the first few, and reports whether the search goes on.
// It looks at one line however late it is, so that a caller who keeps asking gets to the end.
func (s *Search) Scan(path, content string, past int) bool {
	if s.found.Searched+s.found.Binary > 0 && s.isLate() {
		return s.stop(Cursor{path, past}, noteLate)
	}
	if !text.Valid(content) {
		s.found.Binary++
		return true
	}
	s.found.Searched++
	content = strings.TrimPrefix(content, "\uFEFF")
	prepared := s.sieve.prepare(content)
	if !s.sieve.passes(prepared) {
		return true
	}
	number := 0
	for line := range strings.Lines(content) {
		number++
		var preparedLine string
		preparedLine, prepared, _ = strings.Cut(prepared, "\n")
		switch {
		case number <= past || !s.sieve.passes(preparedLine):
		case number > past+1 && s.isLate():
			return s.stop(Cursor{path, number - 1}, noteLate)
		case !s.take(path, number, strings.TrimRight(line, "\r\n")):
			return s.stop(Cursor{path, number - 1}, "There are more matches.")
		}
	}
	return true
}

const noteLate = "The time ran out before everything was searched."

// take adds a line if it matches, and reports false if there is no room for it.
func (s *Search) take(path string, number int, line string) bool {
	at := s.expression.FindStringIndex(line)
	if at == nil {
		return true
	}
	match := api.Match{Path: path, Line: number}
	match.Text, match.Column = around(line, at[0])
	if s.room -= sizeOf(match); s.room < 0 || len(s.found.Matches) == s.limit {
		return false
	}
	s.found.Matches = append(s.found.Matches, match)
	return true
}

func (s *Search) stop(at Cursor, why string) bool {
	s.found.Next, s.found.Note = at.String(), why+" To go on, send next as after."
	return false
}

// Found returns what has been found so far.
func (s *Search) Found() api.Found {
	found := s.found
	if len(found.Matches) == 0 && found.Next == "" && !s.pattern.Regex && strings.ContainsAny(s.pattern.Text, `|*+\^$[`) {
		found.Note = "The pattern was taken literally. For a regular expression, set regex."
	}
	return found
}

// around returns a short line whole. Of a long one it returns the part around an offset, and that part's column.
func around(line string, offset int) (part string, column int) {
	if len(line) <= limits.MatchText {
		return strings.Clone(line), 0
	}
	start := min(max(offset-limits.MatchText/3, 0), len(line)-limits.MatchText)
	for !utf8.RuneStart(line[start]) {
		start++
	}
	part = strings.ToValidUTF8(line[start:min(start+limits.MatchText, len(line))], "")
	return strings.Clone(part), utf8.RuneCountInString(line[:start]) + 1
}
