package markup

import (
	"regexp"
	"strings"
	"unicode"
)

// syntax is how a service writes styles.
type syntax struct {
	// escape keeps text from being read as tags. It is all that code and URLs get.
	escape func(text string) string
	// prose escapes text, and keeps it from being read as a style.
	prose func(text string) string
	// enclose gives a style to markup that has no white space at its ends. midWord is set if a word touches it.
	enclose   func(s style, markup string, midWord bool) string
	codeBlock func(escaped, language string) string
	// link returns a link with a label, or "" if the service would not show it.
	link func(url, label string) string
	// maxTags is set if the service limits the number of styles in a message, and does not count markup as length.
	maxTags int
	// alwaysOn is set if the service reads markup in plain messages too.
	alwaysOn bool
}

var escapeHTML = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace

// webURL matches what Telegram accepts in a link. It drops or garbles other URLs, and reports no error.
var webURL = regexp.MustCompile(`^(?i:https?)://[^/?#]+\.[^/?#]`)

var telegramSyntax = syntax{
	escape: escapeHTML,
	prose:  escapeHTML,
	enclose: func(s style, markup string, _ bool) string {
		tag := [styleCount]string{quote: "blockquote", code: "code", bold: "b", italic: "i", strike: "s"}[s]
		return "<" + tag + ">" + markup + "</" + tag + ">"
	},
	codeBlock: func(escaped, language string) string {
		if language == "" {
			return "<pre>" + escaped + "</pre>"
		}
		return `<pre><code class="language-` + language + `">` + escaped + "</code></pre>"
	},
	link: func(url, label string) string {
		if !webURL.MatchString(url) {
			return ""
		}
		return `<a href="` + escapeHTML(url) + `">` + label + "</a>"
	},
	maxTags: 100,
}

var slackSyntax = syntax{
	escape:    escapeHTML,
	prose:     func(text string) string { return disarm(escapeHTML(text)) },
	enclose:   encloseInSigns,
	codeBlock: fence,
	link:      func(url, label string) string { return "<" + escapeHTML(url) + "|" + label + ">" },
}

var whatsAppSyntax = syntax{
	escape:    func(text string) string { return text },
	prose:     disarm,
	enclose:   encloseInSigns,
	codeBlock: fence,
	link:      func(_, _ string) string { return "" },
	alwaysOn:  true,
}

// falseBacktick looks like a backtick, and stands in for one that would start or end code. Slack and WhatsApp have
// no escape for it.
const falseBacktick = "\u02cb"

// accidentalStyle matches text that Slack and WhatsApp would read as bold, italic or struck.
var accidentalStyle = regexp.MustCompile(`(^|[^\pL\pN*_~])(` +
	`\*+[^\s*]([^*\n]*[^\s*])?\*+\B|~+[^\s~]([^~\n]*[^\s~])?~+\B|_+[^\s_]([^_\n]*[^\s_])?_+\b(\.\w+)?)`)

// disarm makes code of text that would be read as a style, which is the one way to keep its signs.
func disarm(text string) string {
	if !strings.ContainsAny(text, "*_~`") {
		return text
	}
	return accidentalStyle.ReplaceAllString(strings.ReplaceAll(text, "`", falseBacktick), "$1`$2`")
}

func fence(escaped, _ string) string {
	return "```\n" + strings.ReplaceAll(escaped, "```", strings.Repeat(falseBacktick, 3)) + "\n```"
}

// encloseInSigns writes a style for Slack or WhatsApp, a line at a time. It leaves out a style that they would show as
// stray signs, which is one inside a word or one around its own sign. Struck text keeps its signs even so, for its meaning.
func encloseInSigns(s style, markup string, midWord bool) string {
	if s == quote {
		return "> " + strings.ReplaceAll(markup, "\n", "\n> ")
	}
	if s == code {
		markup = strings.ReplaceAll(markup, "`", falseBacktick)
		if midWord {
			return disarm(markup)
		}
	}
	sign := [styleCount]string{code: "`", bold: "*", italic: "_", strike: "~"}[s]
	lines := strings.Split(markup, "\n")
	for i, line := range lines {
		if s == strike || !midWord && !strings.Contains(line, sign) {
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
