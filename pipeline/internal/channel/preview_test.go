package channel

import (
	"context"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/feed"
)

// screen is a service that records its previews.
type screen struct {
	mirror
	shown []string
}

func (*screen) Previews(Address) bool { return true }

func (s *screen) Preview(_ context.Context, _ Address, words string) error {
	s.shown = append(s.shown, words)
	return nil
}

func TestTheNextDraftTakesBackAPreviewThatNoReplyReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		service, to := &screen{}, Address{Chat: "1"}
		link := NewLink(mirrorTraits, service, Policy{}, nil, journal.Log{}, nil, slog.New(slog.DiscardHandler))
		draft := func(words string) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			events := make(chan feed.Event, 1)
			events <- feed.Event{Kind: feed.Delta, Text: words}
			link.followPreview(ctx, to, events)
		}
		draft("discarded")
		draft("sent")
		_, err := link.post(t.Context(), to, Form{Text: "sent"})
		draft("next")
		if want := []string{"discarded", "", "sent", "next"}; err != nil || !slices.Equal(service.shown, want) {
			t.Errorf("got %q and %v, want %q", service.shown, err, want)
		}
	})
}
