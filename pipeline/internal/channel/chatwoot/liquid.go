package chatwoot

import (
	"regexp"
	"strings"
)

const (
	raw    = "{% raw %}"
	endRaw = "{% endraw %}"
)

var (
	// opener matches what begins a variable or a tag, and a brace that would run into the tag before a backtick.
	opener = regexp.MustCompile("\\{[{%`]")
	// backticked matches what Chatwoot itself puts in a raw block.
	backticked = regexp.MustCompile("(?s)`.*?`")
)

// withoutLiquid returns the template that gives a text as it is. Chatwoot runs each outgoing message as
// Liquid, so a model could otherwise be talked into showing a contact's attributes, or into a loop without end.
func withoutLiquid(text string) string {
	if !opener.MatchString(text) {
		return text
	}
	var template strings.Builder
	done := 0
	for _, code := range backticked.FindAllStringIndex(text, -1) {
		template.WriteString(inRawBlock(text[done:code[0]]))
		template.WriteString(withoutTags(text[code[0]:code[1]]))
		done = code[1]
	}
	return template.String() + inRawBlock(text[done:])
}

func inRawBlock(text string) string {
	if !strings.Contains(text, "{") {
		return text
	}
	return raw + withoutTags(text) + endRaw
}

// withoutTags cuts the start of each tag in two, so that nothing in a raw block can end that block.
func withoutTags(text string) string {
	return strings.ReplaceAll(text, "{%", "{"+endRaw+raw+"%")
}
