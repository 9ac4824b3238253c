package channel

import (
	"context"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/responder"
)

// slowLamp is a service that takes a while to turn its sign on, and does so even if its caller has left.
type slowLamp struct {
	mirror
	switched chan string
}

func (s slowLamp) Typing(ctx context.Context, _ Address, _ string) error {
	done := make(chan struct{})
	time.AfterFunc(100*time.Millisecond, func() {
		s.switched <- "on"
		close(done)
	})
	select {
	case <-done:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (s slowLamp) StopTyping(context.Context, Address) error {
	s.switched <- "off"
	return nil
}

func TestAQuickAnswerDoesNotLeaveTheTypingSignOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lamp := slowLamp{switched: make(chan string, 2)}
		link := NewLink(mirrorTraits, lamp, Policy{}, nil, journal.Log{}, nil, slog.New(slog.DiscardHandler))
		quick := responder.ModelFunc(func(context.Context, responder.Turn) (responder.Answer, error) {
			time.Sleep(time.Millisecond)
			return responder.Answer{Text: "ok"}, nil
		})
		_, err := link.Typing(quick).Answer(t.Context(), responder.Turn{Conversation: "x:1", Pending: []responder.Message{{Text: "hi"}}})
		testkit.OK(t, err)
		if got := []string{<-lamp.switched, <-lamp.switched}; !slices.Equal(got, []string{"on", "off"}) {
			t.Errorf("the sign went %q", got)
		}
	})
}
