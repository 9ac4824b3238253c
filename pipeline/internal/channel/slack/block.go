package slack

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

// block is any part of Block Kit: a block, an element of one, or a bare string.
type block struct {
	literal string

	Type, URL, Name, Range, Fallback                                            string
	Text, Title, Subtitle, Body, Description, Label, Details, Output, Accessory *block
	Elements, Fields, Tasks                                                     []*block
	Rows                                                                        [][]*block
	Style                                                                       json.RawMessage // a word for a list, and flags for text
	Alt                                                                         string          `json:"alt_text"`
	User                                                                        string          `json:"user_id"`
	Channel                                                                     string          `json:"channel_id"`
	UserGroup                                                                   string          `json:"usergroup_id"`
}

// UnmarshalJSON takes a string or an object, and skips what fits neither.
func (b *block) UnmarshalJSON(data []byte) error {
	type fields block
	if json.Unmarshal(data, &b.literal) != nil {
		_ = json.Unmarshal(data, (*fields)(b))
	}
	return nil
}

// mrkdwn returns a block as Slack would write it in a message's text. A new type that has the usual fields is read too.
func (b *block) mrkdwn() string {
	if b == nil {
		return ""
	}
	if inline := b.inline(); inline != "" {
		return inline
	}
	elements := eachMrkdwn(b.Elements...)
	switch b.Type {
	case "rich_text_section":
		return strings.Join(elements, "")
	case "rich_text_quote":
		return "&gt; " + strings.ReplaceAll(strings.Join(elements, ""), "\n", "\n&gt; ")
	case "rich_text_preformatted":
		return "```" + strings.Join(elements, "") + "```"
	case "rich_text_list":
		for i := range elements {
			elements[i] = b.bullet(i) + elements[i]
		}
	}
	lines := eachMrkdwn(b.Title, b.Subtitle, b.Label, b.Text, b.Body, b.Description, b.Details, b.Output)
	lines = append(lines, channel.Join("\n", elements...), channel.Join("\n", eachMrkdwn(b.Fields...)...), channel.Join("\n", eachMrkdwn(b.Tasks...)...))
	for _, row := range b.Rows {
		lines = append(lines, "| "+strings.Join(eachMrkdwn(row...), " | ")+" |")
	}
	return channel.Join("\n", link(b.URL, channel.Join("\n", lines...)), b.Accessory.mrkdwn())
}

// inline returns an element that holds no others, and else nothing.
func (b *block) inline() string {
	switch b.Type {
	case "text", "raw_text":
		var style struct{ Strike, Code bool }
		_ = json.Unmarshal(b.Style, &style) // Most text has none.
		text := escape.Replace(b.Text.mrkdwn())
		if style.Code {
			text = "`" + text + "`"
		}
		if style.Strike {
			text = "~" + text + "~"
		}
		return text
	case "link":
		return link(escape.Replace(b.URL), escape.Replace(b.Text.mrkdwn()))
	case "user":
		return "<@" + b.User + ">"
	case "channel":
		return "<#" + b.Channel + ">"
	case "usergroup":
		return "<!subteam^" + b.UserGroup + ">"
	case "broadcast":
		return "<!" + b.Range + ">"
	case "emoji":
		return ":" + b.Name + ":"
	case "image":
		return channel.Note("image", escape.Replace(b.Alt))
	}
	return cmp.Or(b.literal, b.Fallback)
}

func (b *block) bullet(index int) string {
	if string(b.Style) == `"ordered"` {
		return strconv.Itoa(index+1) + ". "
	}
	return "• "
}

func eachMrkdwn(blocks ...*block) (texts []string) {
	for _, b := range blocks {
		texts = append(texts, b.mrkdwn())
	}
	return texts
}
