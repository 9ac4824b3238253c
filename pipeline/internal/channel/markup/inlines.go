package markup

import (
	"bytes"
	"html"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"
)

func (c *converter) inlines(parent ast.Node) {
	for node := parent.FirstChild(); node != nil && !c.overgrown(); node = node.NextSibling() {
		c.inline(node)
	}
}

func (c *converter) inline(node ast.Node) {
	switch node := node.(type) {
	case *ast.Text:
		c.prose(node)
	case *ast.CodeSpan:
		c.codeSpan(node)
	case *ast.Emphasis:
		c.emphasis(node)
	case *gfm.Strikethrough:
		if bytes.HasPrefix(c.source[node.Pos():], []byte("~~")) {
			c.writeStyled(strikeMark, "~~")
			c.styled(strike, func() { c.inlines(node) })
			c.writeStyled(strikeMark, "~~")
		} else {
			c.unstyled(node, "~") // A single tilde means "about" or a range.
		}
	case *ast.Link:
		c.link(node, node.Destination, node.Title)
	case *ast.Image:
		c.link(node, node.Destination, node.Title)
	case *ast.AutoLink:
		c.autoLink(node)
	}
}

var (
	escapeOrEntity = regexp.MustCompile(`\d?\\[[:punct:]]|&#?[[:alnum:]]{1,32};`)
	htmlBreak      = regexp.MustCompile(`(?i) *<br */?> *`)
	// starsInWord matches from the character before the first star of "2*3*4", "(a+b)*c*d", "x**2 + y**2" or "J**n D**e".
	starsInWord = regexp.MustCompile(`^[[:alnum:])](\*[[:alnum:](]|\*+\d|\*+[a-z]+[ @.,])`)
	// literalStars matches from the first star of a dial code, a wildcard or a masked number: "*123*4#", "*.txt", "COUNT(*)",
	// "**/*.go" or "***-**-1234".
	literalStars = regexp.MustCompile(`^\*([\d#]+\*[\d#]|\.\w|[/),]|\*/\*|\*{2,}[-./) ]+\*)`)
)

// unescape resolves Markdown's backslash escapes and entities.
func unescape(text []byte) string {
	return escapeOrEntity.ReplaceAllStringFunc(string(text), func(match string) string {
		if digit, sign, isEscape := strings.Cut(match, `\`); isEscape {
			if strings.ContainsAny(sign, "(){}") || sign == "." && digit == "" { // These need no escape, so they are LaTeX or a pattern.
				return match
			}
			return digit + sign
		}
		if _, known := util.LookUpHTML5EntityByName(match[1 : len(match)-1]); known || match[1] == '#' {
			return html.UnescapeString(match)
		}
		return match
	})
}

// prose adds text. Every line break is kept, since in a chat it is meant.
func (c *converter) prose(node *ast.Text) {
	text := string(node.Value(c.source))
	if !node.IsRaw() {
		text = unescape(node.Value(c.source))
	}
	if c.inTable {
		text = htmlBreak.ReplaceAllString(text, "\n")
	}
	if node.SoftLineBreak() || node.HardLineBreak() {
		text += c.lineBreak(node)
	}
	if c.inLink {
		text = strings.ReplaceAll(text, "\n", " ")
	}
	c.write(text)
}

// lineBreak returns the line break after text, with the next line's indent unless a list or a quote decides that.
func (c *converter) lineBreak(node *ast.Text) string {
	if c.quotes > 0 || c.indent != "" {
		return "\n"
	}
	_, next, _ := bytes.Cut(c.source[node.Segment.Stop:], []byte("\n"))
	return "\n" + string(next[:len(next)-len(bytes.TrimLeft(next, " \t"))])
}

func (c *converter) codeSpan(node *ast.CodeSpan) {
	var lines []byte
	for line := node.FirstChild(); line != nil; line = line.NextSibling() {
		lines = append(lines, line.(*ast.Text).Value(c.source)...)
	}
	text := strings.ReplaceAll(string(lines), "\n", " ")
	if c.inTable {
		text = strings.ReplaceAll(text, `\|`, "|")
	}
	c.writeStyled(code, text)
}

// writeStyled adds text of one line in a style that leaves out the line's indent.
func (c *converter) writeStyled(s style, text string) {
	c.write(text)
	if !c.inLink || s != code { // Some services allow no code in a link.
		c.mark(s, span{start: len(c.text) - len(text), end: len(c.text)})
	}
}

// starsLookahead is how far the text after a star is looked at. Without a bound, a long run of stars would take quadratic time.
const starsLookahead = 32

func (c *converter) emphasis(node *ast.Emphasis) {
	start := node.Pos()
	end := min(start+starsLookahead, len(c.source))
	switch {
	case start > 0 && starsInWord.Match(c.source[start-1:end]), literalStars.Match(c.source[start:end]):
		c.unstyled(node, strings.Repeat("*", node.Level))
	case node.Level == 1:
		c.styled(italic, func() { c.inlines(node) })
	default:
		c.styled(bold, func() { c.inlines(node) })
	}
}

// unstyled puts back the signs that were read as a style but not meant as one.
func (c *converter) unstyled(node ast.Node, sign string) {
	c.write(sign)
	c.inlines(node)
	c.write(sign)
}

// autoLink adds a URL as text, which the services make a link of by themselves. Angle brackets stay unless they are
// around a safe URL or an email address, since "<std::string>" is read as a link too.
func (c *converter) autoLink(node *ast.AutoLink) {
	text := strings.ReplaceAll(string(node.Label(c.source)), "`", "%60")
	isEmail := node.AutoLinkType == ast.AutoLinkEmail && util.IsAlphaNumeric(text[0])
	if c.source[node.Pos()] == '<' && !isEmail && !safeURL.MatchString(text) {
		text = "<" + text + ">"
	}
	c.writeStyled(address, text)
}

var (
	safeURL = regexp.MustCompile(`^(?i:https?://|mailto:|tel:)\S+$`)
	// urlEncoding encodes what would end a URL in some service's markup.
	urlEncoding = strings.NewReplacer(" ", "%20", "\n", "%0A", `"`, "%22", "<", "%3C", ">", "%3E", "`", "%60", "|", "%7C")
)

// link adds "label (URL)", or only the URL if the label adds nothing to it.
func (c *converter) link(node ast.Node, destination, title []byte) {
	c.linked[string(destination)] = true
	url := urlEncoding.Replace(unescape(destination))
	c.margin()
	start := len(c.text)
	nested := c.inLink
	c.inLink = true
	c.inlines(node)
	c.inLink = nested
	labelEnd := len(c.text)
	switch label := strings.TrimSpace(string(c.text[start:])); {
	case label == "":
		c.writeStyled(address, url)
	case label == url || "mailto:"+label == url:
		c.mark(address, span{start: start, end: labelEnd})
	case url != "":
		c.write(" (")
		c.writeStyled(address, url)
		c.write(")")
		c.mark(link, span{start: start, end: len(c.text), url: url, labelEnd: labelEnd})
	}
	if len(title) > 0 {
		c.write(` "` + strings.ReplaceAll(unescape(title), "\n", " ") + `"`)
	}
}
