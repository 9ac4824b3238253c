package channel

import (
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/recent"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/pipeline/internal/channel/markup"
)

// newRenderings returns a cache of long replies, since each of their messages is a step of its own that asks for all.
// Its key is the Markdown itself, so nothing in it can be out of date.
func newRenderings(log journal.Log) *recent.Map[[]markup.Piece] {
	size := func(pieces []markup.Piece) (bytes int) {
		for _, piece := range pieces {
			bytes += len(piece.Rich) + 2*len(piece.Plain) // The key is about as long as the plain text.
		}
		return bytes
	}
	return &recent.Map[[]markup.Piece]{Keep: time.Minute, Most: limits.Renderings, Size: size, Room: stream.ShareOf(log.JetStream).Caches()}
}

// cut survives a panic in the Markdown parser, since a reply is committed by then, and would end every worker that took it over.
// Others may have the same pieces, so do not change them.
func (l *Link) cut(text string, truncated, rendered bool) (pieces []markup.Piece) {
	defer func() {
		if cause := recover(); cause != nil {
			l.logger.Error("a reply could not be rendered, so it goes as it was written", "panic", cause)
			pieces = l.traits.Markup.Verbatim(text)
		}
	}()
	if truncated { // A chat has no field for this, so the text shows it. The blank line keeps the mark out of a table or a list.
		text += "\n\n[…]"
	}
	if !rendered {
		return l.traits.Markup.Verbatim(text)
	}
	if known := l.renderings.Get(text, time.Now()); known != nil {
		return known
	}
	pieces = l.traits.Markup.Render(text)
	if len(pieces) > 1 {
		l.renderings.Set(text, time.Now(), pieces)
	}
	return pieces
}
