package markup_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/turngate/turngate/pipeline/internal/channel/markup"
	"github.com/turngate/turngate/pipeline/internal/channel/slack"
	"github.com/turngate/turngate/pipeline/internal/channel/telegram"
	"github.com/turngate/turngate/pipeline/internal/channel/whatsapp"
)

var dialects = map[string]markup.Dialect{"Telegram": telegram.Service.Markup, "Slack": slack.Service.Markup, "WhatsApp": whatsapp.Service.Markup}

func TestProseIsUnchanged(t *testing.T) {
	for _, text := range []string{
		"Hello!\nWe open at 9.\n\n\nSee you,\n  Ann", "2 * 3 * 4", "2*3*4", "x**2 + y**2", "snake_case_name", "1986. A good year",
		"1986. Good\n1990. Better", "42.", "007. Bond", "-", "#", "```", `C:\dir`, "Open C:\\dir\\_old\\\nor \\\\host\\share", "10~20 or 30~40",
		"https://example.com/_a_/b_c?x=1&copy=2", "Write to a_b@example.com (www.example.com)", "a < b && c > d", "&copyright;",
		"<div>\n<b>hi</b>\n</div>", "<!-- note -->", "<!channel> <@U1> <#C1> @here", "List<std::string>", "[1]: https://example.com",
		"مرحبا بالعالم", "今日は。👩\u200d🍳",
	} {
		for name, d := range dialects {
			if got := d.Render(text); !slices.Equal(got, []markup.Piece{{Plain: d.Literal(text).Plain}}) {
				t.Errorf("%s shows %q as %q", name, text, got)
			}
		}
	}
}

func TestConstructs(t *testing.T) {
	for _, c := range []struct{ markdown, plain, telegram, slack, whatsApp string }{
		{"## Hours\r\n**Closed**", "Hours\nClosed", "<b>Hours</b>\n<b>Closed</b>", "*Hours*\n*Closed*", "*Hours*\n*Closed*"},
		{"# A **b**", "A b", "<b>A b</b>", "*A b*", "*A b*"},
		{"***a*** ~~b~~ `c<`", "a ~~b~~ c<", "<b><i>a</i></b> <s>b</s> <code>c&lt;</code>", "*_a_* ~b~ `c&lt;`", "*_a_* ~b~ `c<`"},
		{"原价~~100~~80元", "原价~~100~~80元", "原价<s>100</s>80元", "原价~100~80元", "原价~100~80元"},
		{"**Note:**text", "Note:text", "<b>Note:</b>text", "", ""},
		{"**a  \nb**", "a\nb", "<b>a\nb</b>", "*a*\n*b*", "*a*\n*b*"},
		{"**run `x` now**", "run x now", "<b>run</b> <code>x</code> <b>now</b>", "*run* `x` *now*", "*run* `x` *now*"},
		{"un**believ**able", "unbelievable", "un<b>believ</b>able", "", ""},
		{"**注意：**请", "注意：请", "<b>注意：</b>请", "", ""},
		{"**2 * 3**", "2 * 3", "<b>2 * 3</b>", "", ""},
		{`\*a\* &lt;&#33;here&gt; \&amp;`, "*a* <!here> &amp;", "", "", "`*a*` <!here> &amp;"},
		{"**See** __init__.py", "See __init__.py", "<b>See</b> __init__.py", "*See* `__init__.py`", "*See* `__init__.py`"},
		{"``a`b``", "a`b", "<code>a`b</code>", "`aˋb`", "`aˋb`"},
		{"```go\n a<b\n```", " a<b", `<pre><code class="language-go"> a&lt;b</code></pre>`, "```\n a&lt;b\n```", "```\n a<b\n```"},
		{"````\n```\n````", "```", "<pre>```</pre>", "```\nˋˋˋ\n```", "```\nˋˋˋ\n```"},
		{"```\"><b>\nx\n```", "\"><b>\nx", "\"&gt;&lt;b&gt;\n<pre>x</pre>", "\"&gt;&lt;b&gt;\n```\nx\n```", "\"><b>\n```\nx\n```"},
		{"    x", "x", "<pre>x</pre>", "```\nx\n```", "```\nx\n```"},
		{"> a\n>\n> > b", "> a\n\n> > b", "<blockquote>a\n\n&gt; b</blockquote>", "> a\n> \n> &gt; b", "> a\n> \n> > b"},
		{"> a\n> ```\n> x\n> ```", "> a\nx", "<blockquote>a</blockquote>\n<pre>x</pre>", "> a\n```\nx\n```", "> a\n```\nx\n```"},
		{"Do:\n- a\n  - b\n    c\n\n- d", "Do:\n• a\n   • b\n      c\n\n• d", "", "", ""},
		{"- a\n\n\t10. b\n\t25. c\n\n\t>", "• a\n\n   10. b\n   25. c", "", "", ""},
		{"1. a\n  - b\n  - c\n2. d\n  1. e\n3. f", "1. a\n   • b\n   • c\n2. d\n   1. e\n3. f", "", "", ""},
		{"**.NET** **/help**", ".NET /help", "<b>.NET</b> <b>/help</b>", "*.NET* */help*", "*.NET* */help*"},
		{"**50%**off", "50%off", "<b>50%</b>off", "", ""},
		{
			"|a|\n|-|\n|1|\n  And:\n|b|\n|-|\n|2|\nBye", "a\n-\n1\nAnd:\nb\n-\n2\nBye", "<pre>a\n-\n1</pre>\nAnd:\n<pre>b\n-\n2</pre>\nBye",
			"```\na\n-\n1\n```\nAnd:\n```\nb\n-\n2\n```\nBye", "```\na\n-\n1\n```\nAnd:\n```\nb\n-\n2\n```\nBye",
		},
		{"3) a\n3) b", "3) a\n4) b", "", "", ""},
		{"- [ ] a\n- [x] b", "☐ a\n☑ b", "", "", ""},
		{"***", "──────────", "", "", ""},
		{"[a](https://e.com/?a&b|c)", "a (https://e.com/?a&b%7Cc)", `<a href="https://e.com/?a&amp;b%7Cc">a</a>`, "<https://e.com/?a&amp;b%7Cc|a>", ""},
		{"![*a*][1]\n\n[1]: http://e.com", "a (http://e.com)", `<a href="http://e.com"><i>a</i></a>`, "<http://e.com|_a_>", "_a_ (http://e.com)"},
		{"[`<!here>`](http://e.com)", "<!here> (http://e.com)", `<a href="http://e.com">&lt;!here&gt;</a>`, "<http://e.com|&lt;!here&gt;>", ""},
		{"- **[X](http://e.com/)**", "• X (http://e.com/)", `• <a href="http://e.com/"><b>X</b></a>`, "• <http://e.com/|*X*>", "• *X* (http://e.com/)"},
		{"**At http://e.com/!**", "At http://e.com/!", "<b>At</b> http://e.com/<b>!</b>", "*At* http://e.com/!", "*At* http://e.com/!"},
		{"[Call](tel:+123)", "Call (tel:+123)", "", "<tel:+123|Call>", ""},
		{"<http://e.com> [http://e.com](http://e.com) ![](http://e.com)", "http://e.com http://e.com http://e.com", "", "", ""},
		{"[x](tg://user?id=1) [x](!channel) [x](@U1)", "x (tg://user?id=1) x (!channel) x (@U1)", "", "", ""},
		{
			"| 茶 | n |\n|-|-:|\n| `a\\|b` | 10 |", "茶  |  n\n----+---\na|b | 10", "<pre>茶  |  n\n----+---\na|b | 10</pre>",
			"```\n茶  |  n\n----+---\na|b | 10\n```", "```\n茶  |  n\n----+---\na|b | 10\n```",
		},
		{
			"| A |\n|-|\n| x<br>y | z |\n| [b](http://e.com) |", "A: x\ny | z\n\nA: b (http://e.com)",
			"<b>A</b>: x\ny | z\n\n<b>A</b>: <a href=\"http://e.com\">b</a>", "*A*: x\ny | z\n\n*A*: <http://e.com|b>", "*A*: x\ny | z\n\n*A*: b (http://e.com)",
		},
	} {
		for name, rich := range map[string]string{"Telegram": c.telegram, "Slack": c.slack, "WhatsApp": c.whatsApp} {
			d := dialects[name]
			want := []markup.Piece{{Rich: rich, Plain: d.Literal(c.plain).Plain}}
			if got := d.Render(c.markdown); !slices.Equal(got, want) {
				t.Errorf("%s shows %q as\n%q, want\n%q", name, c.markdown, got, want)
			}
		}
	}
}

func TestCuts(t *testing.T) {
	small := telegram.Service.Markup
	small.Limit = 30
	for markdown, want := range map[string][]string{
		"**one two three four five six seven eight**":    {"<b>one two three four five six</b>", "<b>seven eight</b>"},
		"> one two three four five six seven":            {"<blockquote>one two three four five six</blockquote>", "<blockquote>seven</blockquote>"},
		"Hi\n```\nfirst line\n\nsecond, longer one\n```": {"Hi", "<pre>first line\n\nsecond, longer one</pre>"},
		"```c\none\ntwo three four five six seven\n```": {
			`<pre><code class="language-c">one</code></pre>`, `<pre><code class="language-c">two three four five six seven</code></pre>`,
		},
		"Please do read [a b c](http://e.com)":        {"Please do read", `<a href="http://e.com">a b c</a>`},
		"[one two three four five six](http://e.com)": {"one two three four five six", "(http://e.com)"},
		"Look at this\n\n|a|b|\n|-|-|\n|1|2|\n|3|4|":  {"Look at this", "<pre>a | b\n--+--\n1 | 2\n3 | 4</pre>"},
	} {
		var got []string
		for _, piece := range small.Render(markdown) {
			got = append(got, cmp.Or(piece.Rich, piece.Plain))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q is cut into\n%q, want\n%q", markdown, got, want)
		}
	}
}

func TestCodeThatJustFitsIsWhole(t *testing.T) {
	for length := 3985; length <= 3992; length++ {
		block := "```\n" + strings.Repeat("abc\n\n", 800)[:length-1] + "z\n```"
		pieces := slack.Service.Markup.Render("Before\n\n" + block + "\n\nAfter")
		if !slices.ContainsFunc(pieces, func(p markup.Piece) bool { return strings.Contains(p.Rich, block) }) {
			t.Errorf("code of %d characters is cut", length)
		}
	}
}

func TestTelegramGetsAHundredStylesAtMost(t *testing.T) {
	var got []int
	for _, piece := range telegram.Service.Markup.Render(strings.Repeat("**a** b\n", 250)) {
		got = append(got, strings.Count(piece.Rich, "<b>"))
	}
	if want := []int{100, 100, 50}; !slices.Equal(got, want) {
		t.Errorf("the pieces have %v styles, want %v", got, want)
	}
}

func ExampleDialect_Render() {
	piece := slack.Service.Markup.Render("## Hours\n**Closed** today, see [details](https://example.com).")[0]
	fmt.Println(piece.Rich)
	fmt.Println(piece.Plain)
	// Output:
	// *Hours*
	// *Closed* today, see <https://example.com|details>.
	// Hours
	// Closed today, see details (https://example.com).
}

func TestSignsThatAreNoMarkdownStay(t *testing.T) {
	for _, text := range []string{
		"Dial *123*4# now", `\(x\) in \{1\}`, `^\d+\.\d+$`, "Define __str__ first", "Claim[^1]\n\n[^1]: Source",
		"Use *.txt, *.md or foo*", "src/**/*.go and lib/**/*.ts", "COUNT(*) and COUNT(*)", "SELECT a.*, b.*, c", "*/5 or 0-30/*",
		"***-**-1234", "1234-****-****-5678", "4111****1111 or 5500****0004", "J**n D**e", "a***b@e***l.com", ">5 guests", ">= 3", ">€20",
	} {
		if got := telegram.Service.Markup.Render(text); len(got) != 1 || got[0] != (markup.Piece{Plain: text}) {
			t.Errorf("%q became %q", text, got)
		}
	}
}
