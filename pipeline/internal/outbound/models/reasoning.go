package models

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// marker is a pair of tags that a model writes around its reasoning.
type marker struct{ opening, closing string }

var markers = []marker{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<reasoning>", "</reasoning>"},
	{"<seed:think>", "</seed:think>"},
	{"[THINK]", "[/THINK]"},
	{"◁think▷", "◁/think▷"},
	{"<|begin_of_thought|>", "<|end_of_thought|>"},
	{"<|START_THINKING|>", "<|END_THINKING|>"},
	{"<|channel>thought", "<channel|>"},
	{"<|channel|>analysis<|message|>", "<|channel|>final<|message|>"},
}

var (
	// code matches Markdown's fenced blocks and code spans.
	code = regexp.MustCompile("(?ms)^[ \t]*```.*?```|^[ \t]*~~~.*?~~~|``[^\n]+?``|`[^`\n]+`")
	// sentenceGoesOn matches the text after a tag that is a word of a sentence.
	sentenceGoesOn = regexp.MustCompile(`^(?: \p{Ll}|[.,;:!?)])`)
)

// withoutReasoning returns the part of a model's text that is for the person.
// It reports false if the text is all reasoning that never ends.
func withoutReasoning(text string) (answer string, ended bool) {
	if !strings.ContainsAny(text, "<[") && !strings.Contains(text, "◁") { // Most answers have no tag, and the search for one is slow.
		return text, true
	}
	text = withoutLeadingBlocks(afterLoneClosingTag(withoutLeadingBlocks(text)))
	if _, open := leadingMarker(text); open {
		return "", false
	}
	// A later block counts only at the start of a line, since a sentence may mention its tag.
	offset := 0
	for line := range strings.Lines(withoutCode(text)) {
		if _, open := leadingMarker(line); open {
			rest, _ := withoutReasoning(text[offset:])
			return strings.TrimRightFunc(text[:offset]+rest, unicode.IsSpace), true
		}
		offset += len(line)
	}
	return text, true
}

// withoutLeadingBlocks drops the complete blocks of reasoning that text begins with.
func withoutLeadingBlocks(text string) string {
	for {
		m, found := leadingMarker(text)
		if !found {
			return text
		}
		end := endOfTag(text, m.closing, quoted)
		if end < 0 {
			return text
		}
		text = trimLeft(text[end:])
	}
}

func leadingMarker(text string) (marker, bool) {
	text = trimLeft(text)
	for _, m := range markers {
		if hasPrefixFold(text, m.opening) {
			return m, true
		}
	}
	return marker{}, false
}

// withoutCode blanks code out, and keeps every offset.
func withoutCode(text string) string {
	if !strings.ContainsAny(text, "`~") {
		return text
	}
	return code.ReplaceAllStringFunc(text, func(span string) string { return strings.Repeat("x", len(span)) })
}

// afterLoneClosingTag drops all that comes before a closing tag which nothing
// opened. Some chat templates put the opening tag at the end of the prompt.
func afterLoneClosingTag(text string) string {
	prose := text
	if strings.Count(text, "```")%2 == 0 { // Otherwise the reasoning has left a fence open.
		prose = withoutCode(text)
	}
	for _, m := range markers {
		end := endOfTag(prose, m.closing, mentioned)
		if end >= 0 && endOfTag(prose[:end], m.opening, quoted) < 0 {
			return trimLeft(text[end:])
		}
	}
	return text
}

// endOfTag returns the offset after the first tag that is not skipped, or -1.
func endOfTag(text, tag string, skip func(before, after string) bool) int {
	for end := 0; ; {
		i := strings.Index(text[end:], tag)
		if i < 0 {
			i = strings.Index(text[end:], strings.ToUpper(tag))
		}
		if i < 0 {
			return -1
		}
		start := end + i
		end = start + len(tag)
		if !skip(text[:start], text[end:]) {
			return end
		}
	}
}

// quoted reports whether a tag has quotation marks directly around it.
func quoted(before, after string) bool {
	for _, pair := range [][2]string{{"`", "`"}, {`"`, `"`}, {"'", "'"}, {"“", "”"}, {"**", "**"}} {
		lead, marked := strings.CutSuffix(before, pair[0])
		last, _ := utf8.DecodeLastRuneInString(lead)
		if opens := lead == "" || unicode.IsSpace(last) || last == '(' || last == '>'; marked && opens && strings.HasPrefix(after, pair[1]) {
			return true
		}
	}
	return false
}

// mentioned reports whether a tag is quoted, or stands in the middle of a sentence.
func mentioned(before, after string) bool {
	newWord := strings.HasSuffix(before, " ") || strings.HasSuffix(before, "(")
	newSentence := strings.HasSuffix(before, ". ")
	return quoted(before, after) || newWord && !newSentence && sentenceGoesOn.MatchString(after)
}

func trimLeft(text string) string {
	return strings.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
}
