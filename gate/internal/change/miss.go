package change

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/turngate/turngate/internal/kit/diff"
	"github.com/turngate/turngate/internal/kit/text"
)

const (
	// passageShown is how many bytes of the nearest passage a refusal quotes, and wordsShown how many of one difference.
	passageShown = 1000
	wordsShown   = 60
	// passageAnalysed is the longest passage whose kinds of difference are named, which takes many times its size in memory.
	passageAnalysed = 256 << 10
	// placesShown is how many places of an ambiguous old text a refusal names.
	placesShown = 5
)

// whyAmbiguous says where an old text stands.
func whyAmbiguous(content, old string) error {
	var lines []string
	at := indexOf(content, old)
	for len(lines) < placesShown {
		lines = append(lines, strconv.Itoa(lineOf(content, at)))
		next := indexOf(content[at+1:], old)
		if next < 0 {
			break
		}
		at += 1 + next
	}
	more := len(lines) == placesShown
	where := strings.Join(slices.Compact(lines), ", line ")
	if more {
		where += " and perhaps later"
	}
	return fmt.Errorf("stands more than once, in line %s; quote more around it, or set replace_all in that edit", where)
}

// whyMissing shows the passage that is most like an old text, and names what differs.
func whyMissing(content, old string) error {
	p, found := nearest(content, old)
	if !found {
		return errors.New("is not in the document, and nothing there is like it")
	}
	actual := content[p.start:p.end]
	verdict := "is not in the document"
	if p.lookalike && len(actual) <= passageAnalysed {
		verdict = "differs from the document only in " + differingKinds(actual, old)
	}
	at, has, sent := firstDifference(actual, old, p.lookalike)
	from := 0
	if len(actual) > passageShown {
		from = runeStart(actual, max(at-passageShown/2, 0))
	}
	return fmt.Errorf("%s. The nearest passage has %s where the old text has %s. From line %d, it reads %q",
		verdict, spelledOut(has), spelledOut(sent), lineOf(content, p.start+from), text.Clip(actual[from:], passageShown))
}

func lineOf(content string, at int) int { return strings.Count(content[:at], "\n") + 1 }

// spelledOut quotes a few words, and again with escapes if they may have a character that looks like another.
func spelledOut(words string) string {
	if words == "" {
		return "nothing"
	}
	words = text.Clip(words, wordsShown)
	quoted, escaped := strconv.Quote(words), strconv.QuoteToASCII(words)
	if quoted == escaped {
		return quoted
	}
	return quoted + " (" + escaped + ")"
}

// word matches a word, a run of blanks, or any other character.
var word = regexp.MustCompile(`(?s)[\pL\pN\pM]+|[ \t]+|.`)

// firstDifference returns the first words that differ, and their offset in actual.
// Unless actual is exactly as wide as old, what it merely has before or after old does not count.
func firstDifference(actual, old string, exactWidth bool) (at int, has, sent string) {
	const wordsCompared = 1000
	start := 0
	if len(actual) > passageShown { // The comparison begins at the line where the two part.
		start = strings.LastIndexByte(actual[:diff.CommonStart([]byte(actual), []byte(old))], '\n') + 1
	}
	words := word.FindAllString(actual[start:], wordsCompared)
	hunks, _ := diff.Compare(words, word.FindAllString(old[start:], wordsCompared))
	if len(hunks) == 0 {
		start = runeStart(actual, diff.CommonStart([]byte(actual), []byte(old)))
		return start, actual[start:], old[start:]
	}
	counts := func(h diff.Hunk) bool { return exactWidth || len(h.Lines) > 0 || h.Start > 0 && h.End < len(words) }
	h := hunks[max(slices.IndexFunc(hunks, counts), 0)]
	return start + len(strings.Join(words[:h.Start], "")), strings.Join(words[h.Start:h.End], ""), strings.Join(h.Lines, "")
}

// kinds are the ways in which two texts with one skeleton can differ, each with the characters that show it.
var kinds = []struct {
	name  string
	shows *regexp.Regexp
}{
	{"quotation marks", regexp.MustCompile("['\"`ʼ′‚„\\p{Pi}\\p{Pf}]")},
	{"dashes", regexp.MustCompile(`[\p{Pd}−]`)},
	{"ellipses", regexp.MustCompile(`…`)},
	{"spaces at the end of a line", regexp.MustCompile(`(?m)[ \t]+$`)},
	{"indentation", regexp.MustCompile(`(?m)^[ \t]+\S`)},
	{"line breaks", regexp.MustCompile(`\n`)},
	{"special spaces or invisible characters", regexp.MustCompile(`[^\PZ ]|\p{Cf}`)},
	{"upper and lower case", regexp.MustCompile(`\p{Lu}`)},
	{"accents", regexp.MustCompile(`\p{M}`)},
}

var anyEnding = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace

// differingKinds names the ways in which two texts with one skeleton differ.
func differingKinds(x, y string) string {
	const endings, form = "line endings (CRLF, LF or CR)", "Unicode normalization form (NFC or NFD)"
	switch {
	case anyEnding(x) == anyEnding(y):
		return endings
	case norm.NFD.String(x) == norm.NFD.String(y):
		return form
	}
	x, y = norm.NFD.String(anyEnding(x)), norm.NFD.String(anyEnding(y))
	if x == y {
		return endings + " and " + form
	}
	var names []string
	for _, kind := range kinds {
		if !slices.Equal(kind.shows.FindAllString(x, -1), kind.shows.FindAllString(y, -1)) {
			names = append(names, kind.name)
		}
	}
	switch {
	case len(names) > 0:
		return strings.Join(names, " and ")
	case withoutBlanks(x) == withoutBlanks(y):
		return "spaces"
	}
	return "characters that look alike"
}

func withoutBlanks(text string) string { return strings.Join(strings.Fields(text), "") }
