package channel

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/journal"
)

func TestALongReplyIsRenderedOnce(t *testing.T) {
	link := NewLink(mirrorTraits, mirror{}, Policy{}, nil, journal.Log{}, nil, slog.New(slog.DiscardHandler))
	long := strings.Repeat("**a** b\n\n", 2000)
	first, again := link.cut("", long, false, true), link.cut("", long, false, true)
	if len(first) < 2 || &first[0] != &again[0] {
		t.Errorf("its %d pieces were rendered again", len(first))
	}
	if marked := link.cut("", long, true, true); !strings.HasSuffix(marked[len(marked)-1].Plain, "[…]") {
		t.Error("a truncated reply got the pieces of a whole one")
	}
	if verbatim := link.cut("", long, false, false); !strings.HasPrefix(verbatim[0].Plain, "**a**") {
		t.Error("a verbatim reply got the pieces of a rendered one")
	}
}
