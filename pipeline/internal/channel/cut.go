package channel

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/recent"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/pipeline/internal/channel/markup"
)

// newRenderings returns a cache of long replies, since each of their messages is a step of its own that asks for all.
// Its key has the Markdown itself, so nothing in it can be out of date.
func newRenderings(log journal.Log) *recent.Map[[]markup.Piece] {
	size := func(pieces []markup.Piece) (bytes int) {
		for _, piece := range pieces {
			bytes += len(piece.Rich) + 2*len(piece.Plain) // The key is about as long as the plain text.
		}
		return bytes
	}
	return &recent.Map[[]markup.Piece]{Keep: time.Minute, Most: limits.Renderings, Size: size, Room: stream.ShareOf(log.JetStream).Caches()}
}

// Cutter cuts replies for the receivers of the user's own that ask for parts. It is safe for concurrent use.
type Cutter struct {
	renderings *recent.Map[[]markup.Piece]
	logger     *slog.Logger
}

// NewCutter returns a cutter, whose cache shares the memory of the log's others.
func NewCutter(log journal.Log, logger *slog.Logger) Cutter {
	return Cutter{newRenderings(log), logger}
}

// Cut returns the texts of a reply's parts.
func (c Cutter) Cut(text string, truncated bool, cut journal.Cut) (texts []string) {
	render := markup.PlainParts
	if cut.Markdown {
		render = markup.MarkdownParts
	}
	text = markTruncated(text, truncated)
	pieces := c.render(fmt.Sprintln(cut.Size, cut.Markdown)+text,
		func() []markup.Piece { return render(text, cut.Size) },
		func() []markup.Piece { return markup.TextParts(text, cut.Size) })
	for _, piece := range pieces {
		texts = append(texts, piece.Plain)
	}
	return texts
}

// cut returns a reply's messages. Others may have the same pieces, so do not change them.
func (l *Link) cut(conversation, text string, truncated, rendered bool) []markup.Piece {
	dialect := l.traits.in(conversation).Markup
	text = markTruncated(text, truncated)
	verbatim := func() []markup.Piece { return dialect.Verbatim(text) }
	if !rendered {
		return verbatim()
	}
	return Cutter{l.renderings, l.logger}.render(conversation+"\n"+text, func() []markup.Piece { return dialect.Render(text) }, verbatim)
}

// markTruncated shows in the text what a chat has no field for. The blank line keeps the mark out of a table or a list.
func markTruncated(text string, truncated bool) string {
	if truncated {
		return text + "\n\n[…]"
	}
	return text
}

// render survives a panic in the Markdown parser, since a reply is committed by then, and would end every worker that took it over.
func (c Cutter) render(key string, render, verbatim func() []markup.Piece) (pieces []markup.Piece) {
	defer func() {
		if cause := recover(); cause != nil {
			c.logger.Error("a reply could not be rendered, so it goes as it was written", "panic", cause)
			pieces = verbatim()
		}
	}()
	if known := c.renderings.Get(key, time.Now()); known != nil {
		return known
	}
	pieces = render()
	if len(pieces) > 1 {
		c.renderings.Set(key, time.Now(), pieces)
	}
	return pieces
}
