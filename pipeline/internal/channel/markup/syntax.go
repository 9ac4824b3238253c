package markup

import (
	"regexp"
	"strings"
	"unicode"
)

// Syntax is how a service writes styles.
type Syntax struct {
	// Escape keeps text from being read as tags. It is all that code and URLs get.
	Escape func(text string) string
	// Prose escapes text, and keeps it from being read as a style.
	Prose func(text string) string
	// Enclose gives a style to markup that has no white space at its ends. midWord is set if a word touches it.
	Enclose   func(s Style, markup string, midWord bool) string
	CodeBlock func(escaped, language string) string
	// Link returns a link with a label, or "" if the service would not show it.
	Link func(url, label string) string
	// MaxTags is set if the service limits the number of HTML tags in a message, and does not count markup as length.
	MaxTags int
	// AlwaysOn is set if the service reads markup in plain messages too.
	AlwaysOn bool
}

// Style is a style that a [Syntax] writes around words.
type Style int

// The styles.
const (
	Quote Style = iota
	Code
	Bold
	Italic
	Strike
)

// styleOf has the Style of each kind of span that has one.
var styleOf = [styleCount]Style{quote: Quote, code: Code, bold: Bold, italic: Italic, strike: Strike}

// EscapeHTML escapes the three characters that make tags and entities.
var EscapeHTML = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace

// The rest of this file is for the services that write *bold*, _italic_ and ~struck~, and have no escape for those signs.

// falseBacktick looks like a backtick, and stands in for one that would start or end code.
const falseBacktick = "\u02cb"

// accidentalStyle matches text that would be read as bold, italic or struck.
var accidentalStyle = regexp.MustCompile(`(^|[^\pL\pN*_~])(` +
	`\*+[^\s*]([^*\n]*[^\s*])?\*+\B|~+[^\s~]([^~\n]*[^\s~])?~+\B|_+[^\s_]([^_\n]*[^\s_])?_+\b(\.\w+)?)`)

// Disarm makes code of text that would be read as a style, which is the one way to keep its signs.
func Disarm(text string) string {
	if !strings.ContainsAny(text, "*_~`") {
		return text
	}
	return accidentalStyle.ReplaceAllString(strings.ReplaceAll(text, "`", falseBacktick), "$1`$2`")
}

// Fence writes a block of code between three backticks.
func Fence(escaped, _ string) string {
	return "```\n" + strings.ReplaceAll(escaped, "```", strings.Repeat(falseBacktick, 3)) + "\n```"
}

// EncloseInSigns writes a style, a line at a time. It leaves out a style that would show as
// stray signs, which is one inside a word or one around its own sign. Struck text keeps its signs even so, for its meaning.
func EncloseInSigns(s Style, markup string, midWord bool) string {
	if s == Quote {
		return "> " + strings.ReplaceAll(markup, "\n", "\n> ")
	}
	if s == Code {
		markup = strings.ReplaceAll(markup, "`", falseBacktick)
		if midWord {
			return Disarm(markup)
		}
	}
	sign := [...]string{Code: "`", Bold: "*", Italic: "_", Strike: "~"}[s]
	lines := strings.Split(markup, "\n")
	for i, line := range lines {
		if s == Strike || !midWord && !strings.Contains(line, sign) {
			lines[i] = insideSpace(line, func(words string) string { return sign + words + sign })
		}
	}
	return strings.Join(lines, "\n")
}

// insideSpace changes text, but not the white space at its ends.
func insideSpace(text string, change func(string) string) string {
	rest := strings.TrimLeftFunc(text, unicode.IsSpace)
	words := strings.TrimRightFunc(rest, unicode.IsSpace)
	if words == "" {
		return text
	}
	return text[:len(text)-len(rest)] + change(words) + rest[len(words):]
}
