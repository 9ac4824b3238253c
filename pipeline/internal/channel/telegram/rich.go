package telegram

import (
	"encoding/json"
	"strings"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

// richNode is any part of a rich message: a string, a run of parts, styled text, a block, or an item or a cell of one.
type richNode struct {
	literal string
	run     []*richNode

	style
	media
	Text, Summary, Caption, Credit *richNode
	Blocks, Items                  []*richNode
	Cells                          [][]*richNode
	Label, Expression              string
	Emoji                          string `json:"alternative_text"`
	Size                           int
	HasCheckbox                    bool `json:"has_checkbox"`
	Checked                        bool `json:"is_checked"`
}

// UnmarshalJSON takes each of a node's three shapes, and skips what fits none.
func (n *richNode) UnmarshalJSON(data []byte) error {
	type fields richNode
	switch data[0] {
	case '"':
		_ = json.Unmarshal(data, &n.literal)
	case '[':
		_ = json.Unmarshal(data, &n.run)
	default:
		_ = json.Unmarshal(data, (*fields)(n))
	}
	return nil
}

// readRich returns a node as Markdown, and adds its files and mentions to c. A new type that has the usual fields is read too.
func (c *content) readRich(n *richNode) string {
	if n == nil {
		return ""
	}
	files := len(c.Files)
	c.Files = append(c.Files, n.files()...)
	c.noteMention(n.style)
	lines := []string{c.readRich(n.Summary), n.literal + n.Expression + n.Emoji + strings.Join(c.readEach(n.run), "") + c.readRich(n.Text)}
	if n.Location != nil {
		lines = append(lines, n.Location.String())
	}
	for _, row := range n.Cells {
		lines = append(lines, "| "+strings.Join(c.readEach(row), " | ")+" |")
	}
	lines = append(lines, channel.Join("\n", c.readEach(n.Blocks)...), channel.Join("\n", c.readEach(n.Items)...), c.readRich(n.Caption), c.readRich(n.Credit))
	text := channel.Join("\n", lines...)
	switch {
	case n.Type == "divider":
		return "---"
	case n.Type == "heading":
		return strings.Repeat("#", min(max(n.Size, 1), 6)) + " " + text
	case n.HasCheckbox:
		return channel.Join(" ", n.Label, checkbox(n.Checked), text)
	case n.Label != "":
		return channel.Join(" ", n.Label, strings.ReplaceAll(text, "\n", "\n  "))
	case text == "" && n.Text == nil && len(c.Files) == files && n.Type != "" && n.Type != "anchor":
		c.Unread = n.Type
		return channel.Placeholder(n.Type)
	}
	before, after := n.marks()
	return before + text + after
}

func (c *content) readEach(nodes []*richNode) (texts []string) {
	for _, n := range nodes {
		texts = append(texts, c.readRich(n))
	}
	return texts
}
