package channel

import (
	"strings"
	"testing"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/pipeline/internal/channel/markup"
)

func TestTheTextThatStandsForButtonsIsEscapedAndFits(t *testing.T) {
	traits := Traits{Markup: boldHTML, ButtonText: 4096}
	extras := chat.Extras{Buttons: []chat.Button{{ID: "a", Title: "<b>"}}}
	pieces := traits.layOut(traits.Markup.Render("**a**"), extras)
	if f := pieces[0]; len(pieces) != 1 || len(f) != 4 || f[2].Text != "<b>a</b>\n\n• &lt;b&gt;" || f[3].Text != "a\n\n• <b>" {
		t.Errorf("got %+v", pieces)
	}
	pieces = traits.layOut(traits.Markup.Render(strings.Repeat("a", 4096)), extras)
	if len(pieces) != 2 || !pieces[0][0].isText() || len(pieces[1][0].Buttons) != 1 || pieces[1][1].Text != "• <b>" {
		t.Errorf("got %.60v", pieces)
	}
}

func TestALinkIsNeverCut(t *testing.T) {
	traits := Traits{Markup: markup.Dialect{Limit: 4096}}
	file := chat.Attachment{Type: "text/plain; charset=utf-8", URL: "https://a.test/" + strings.Repeat("a", 4080)}
	f := traits.layOut(nil, chat.Extras{Attachments: []chat.Attachment{file}})[0]
	if f[0].File.Type != "text/plain" || f[1].Text != "[a file could not be sent: file.txt]" {
		t.Errorf("got %q and %.60q", f[0].File.Type, f[1].Text)
	}
}
