package channel

import (
	"context"
	"log/slog"
	"testing"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/pipeline/internal/channel/markup"
)

// mirror is a service that answers a send with its chat and its text.
type mirror struct{ Channel }

// boldHTML is a dialect that writes every style as bold.
var boldHTML = markup.Dialect{Limit: 4096, Syntax: &markup.Syntax{
	Escape: markup.EscapeHTML, Prose: markup.EscapeHTML, Enclose: func(_ markup.Style, html string, _ bool) string { return "<b>" + html + "</b>" },
}}

var mirrorTraits = Traits{Name: "x", Markup: boldHTML}

func (mirror) Send(_ context.Context, to Address, form Form) (string, error) {
	return to.Chat + " " + form.Text, nil
}

func TestHowAndWhereAReplyIsSent(t *testing.T) {
	for _, c := range []struct {
		format         Format
		done           []journal.Part
		metadata, want string
	}{
		{format: Rich, want: "1 <b>a</b>"},
		{format: Plain, want: "1 a"},
		{format: Verbatim, want: "1 **a**"},
		{format: Rich, done: []journal.Part{{Receiver: "stream"}}, want: "1 <b>a</b>"},
		{format: Rich, done: []journal.Part{{Receiver: "x"}}, want: "1 **a**"}, // The first release began it.
		{format: Verbatim, done: []journal.Part{{Receiver: "x", Rendered: true}}, want: "1 a"},
		{format: Plain, metadata: `{"channel":"x","chat":"2","renamed":true}`, want: "2 a"},
		{format: Plain, metadata: `{"channel":"x","chat":"2"}`, want: "1 a"}, // A producer's own fields redirect nothing.
	} {
		link := NewLink(mirrorTraits, mirror{}, Policy{Format: c.format}, nil, journal.Log{}, nil, slog.New(slog.DiscardHandler))
		got, err := link.Pieces(chat.Reply{Conversation: "x:1", Text: "**a**", Metadata: []byte(c.metadata)}, c.done)[0].Send(t.Context())
		if got.Message != c.want || err != nil {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}
