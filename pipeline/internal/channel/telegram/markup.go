package telegram

import (
	"regexp"

	"github.com/turngate/turngate/pipeline/internal/channel/markup"
)

// dialect is the HTML that Telegram takes.
var dialect = markup.Dialect{
	Limit:  4096,
	Syntax: &markup.Syntax{Escape: markup.EscapeHTML, Prose: markup.EscapeHTML, Enclose: inTag, CodeBlock: preformatted, Link: anchor, MaxTags: 100},
}

var tags = [...]string{markup.Quote: "blockquote", markup.Code: "code", markup.Bold: "b", markup.Italic: "i", markup.Strike: "s"}

func inTag(s markup.Style, html string, _ bool) string {
	return "<" + tags[s] + ">" + html + "</" + tags[s] + ">"
}

func preformatted(escaped, language string) string {
	if language == "" {
		return "<pre>" + escaped + "</pre>"
	}
	return `<pre><code class="language-` + language + `">` + escaped + "</code></pre>"
}

// webURL matches what Telegram accepts in a link. It drops or garbles other URLs, and reports no error.
var webURL = regexp.MustCompile(`^(?i:https?)://[^/?#]+\.[^/?#]`)

func anchor(url, label string) string {
	if !webURL.MatchString(url) {
		return ""
	}
	return `<a href="` + markup.EscapeHTML(url) + `">` + label + "</a>"
}
