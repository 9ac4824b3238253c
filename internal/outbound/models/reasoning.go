package models

import (
	"regexp"
	"strings"
	"unicode"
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
// It reports false if the reasoning never ends, so that there is no such part.
func withoutReasoning(text string) (answer string, ended bool) {
	text = withoutLeadingBlocks(afterLoneClosingTag(withoutLeadingBlocks(text)))
	if _, open := leadingMarker(text); open {
		return "", false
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
		if strings.HasPrefix(text, m.opening) {
			return m, true
		}
	}
	return marker{}, false
}

// afterLoneClosingTag drops all that comes before a closing tag which nothing
// opened. Some chat templates put the opening tag at the end of the prompt.
func afterLoneClosingTag(text string) string {
	prose := code.ReplaceAllStringFunc(text, func(span string) string { return strings.Repeat("x", len(span)) })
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
		if strings.HasSuffix(before, pair[0]) && strings.HasPrefix(after, pair[1]) {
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

func trimLeft(text string) string { return strings.TrimLeftFunc(text, unicode.IsSpace) }
