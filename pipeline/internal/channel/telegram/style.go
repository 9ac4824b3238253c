package telegram

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

// style is how a stretch of text is shown, in an ordinary message or a rich one.
type style struct {
	Type, URL, Language string
	User                user
	Email               string `json:"email_address"`
	Phone               string `json:"phone_number"`
	Time                int64  `json:"unix_time"`
}

// entity is a style and where it applies, in UTF-16 units.
type entity struct {
	style
	Offset, Length int
}

// marks returns what goes around styled text, mostly as Markdown. Mere emphasis gets none.
func (s style) marks() (before, after string) {
	if target := cmp.Or(s.URL, s.Email, s.Phone); target != "" {
		return "[", "](" + target + ")"
	}
	switch s.Type {
	case "text_mention":
		return "", " " + channel.Note("mention", s.User.name())
	case "date_time":
		return "", " " + channel.Note("time", time.Unix(s.Time, 0).UTC().Format(time.RFC3339))
	case "strikethrough":
		return "~~", "~~"
	case "spoiler":
		return "[spoiler: ", "]"
	case "code":
		return "`", "`"
	case "pre":
		return "```" + s.Language + "\n", "\n```"
	case "blockquote", "expandable_blockquote", "pullquote":
		return "[quote: ", "]"
	case "superscript":
		return "^(", ")"
	case "subscript":
		return "_(", ")"
	}
	return "", ""
}

// marked returns text with the marks of its entities. One that reaches beyond the text is cut to fit.
func marked(text string, entities []entity) string {
	if text == "" {
		return ""
	}
	length := channel.Length(text)
	opening, closing := map[int]string{}, map[int]string{}
	outerFirst := func(a, b entity) int { return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(b.Length, a.Length)) }
	for _, e := range slices.SortedStableFunc(slices.Values(entities), outerFirst) {
		first := min(max(e.Offset, 0), length-1)
		last := first + min(max(e.Length, 1), length-first) - 1
		before, after := e.marks()
		opening[first] += before
		closing[last] = after + closing[last]
	}
	var out strings.Builder
	unit := 0
	for _, r := range text {
		before, after := opening[unit], closing[unit]
		if unit++; utf16.RuneLen(r) == 2 {
			before, after = before+opening[unit], after+closing[unit]
			unit++
		}
		out.WriteString(before + string(r) + after)
	}
	return out.String()
}
