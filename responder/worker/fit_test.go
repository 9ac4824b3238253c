package worker_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

const gif = "GIF89a\x01\x00\x01\x00"

var errRejected = &journal.CallError{Cause: journal.Rejected, Err: errors.New("400")}

func promptText(turn responder.Turn) (all string) {
	for _, m := range turn.Prompt() {
		all += m.Text + "\n"
	}
	return all
}

// withContext is a model that takes prompts of up to so many bytes.
func withContext(bytes int, reply string) model {
	return func(_ context.Context, turn responder.Turn) (string, error) {
		if len(promptText(turn)) > bytes {
			return "", fmt.Errorf("%w for this model", responder.ErrTooLong)
		}
		return reply, nil
	}
}

func TestWhatFitsIsRememberedThroughARestart(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		config, small := pipeline.Config{DataDir: t.TempDir(), ModelRetryFor: new(time.Duration(0))}, withContext(4000, strings.Repeat("x", 600))
		b := startBot(t, config, small)
		for i := range 20 {
			b.turn("ann", fmt.Sprint("question ", i))
		}
		if b.expectCounts(20, 0); len(b.asked()) != 21 || len(b.lastAsked().History) < 8 {
			t.Errorf("%d calls, the last with %d lines", len(b.asked()), len(b.lastAsked().History))
		}
		b.expectHTTP("GET", "/v1/conversations/ann", "", 200, "replied [question 19], left out 28 line(s) of history")
		testkit.OK(t, b.Close())
		time.Sleep(59 * time.Minute)

		b = startBot(t, config, withContext(1<<20, "ok"))
		b.turn("ann", "again")
		limited := len(b.lastAsked().History)
		time.Sleep(time.Minute)
		if b.turn("ann", "an hour later"); limited > 12 || len(b.lastAsked().History) != 42 {
			t.Errorf("%d lines after the restart, and %d after an hour", limited, len(b.lastAsked().History))
		}
	})
}

func TestAMessageThatNeverFitsFailsAlone(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		b := startBot(t, pipeline.Config{}, withContext(1000, "ok"))
		b.turn("ann", "first")
		b.say("ann", strings.Repeat("long ", 400))
		b.turn("ann", "short")
		b.expectCounts(2, 1)
		expectPrompt(t, b.lastAsked(), "user: first", "assistant: ok", "user: short")
	})
}

func TestAnImageThatIsRefusedIsLeftOut(t *testing.T) {
	for _, refusal := range []error{errRejected, responder.ErrTooLong} {
		testkit.Bubble(t, func(t *testing.T) {
			b := startBot(t, pipeline.Config{}, func(_ context.Context, turn responder.Turn) (string, error) {
				for _, part := range turn.Parts() {
					if part.Image != nil && part.Image.Type == "image/gif" {
						return "", refusal
					}
				}
				return "ok", nil
			})
			b.turn("ann", "first")
			b.send("ann", ingest.Message{Text: "look", Attachments: []ingest.Attachment{{Type: "image/png", Name: "a.png", Data: []byte(gif)}}})
			time.Sleep(3 * time.Second)
			b.expectCounts(2, 0)
			expectPrompt(t, b.lastAsked(), "user: first", "assistant: ok", "user: [attached: a.png] look")
			b.expectHTTP("GET", "/v1/conversations/ann", "", 200, "left out 1 file(s)")
		})
	}
}

func TestALineThatIsRefusedFailsNoLaterTurn(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		b := startBot(t, pipeline.Config{}, func(_ context.Context, turn responder.Turn) (string, error) {
			if strings.Contains(promptText(turn), "forbidden") {
				return "", errRejected
			}
			return "ok", nil
		})
		b.turn("ann", "first")
		b.send("ann", ingest.Message{Text: "forbidden", Context: true})
		b.turn("ann", "second")
		calls := len(b.asked())
		b.turn("ann", "third")
		if b.expectCounts(3, 0); len(b.asked()) != calls+1 {
			t.Error("the line was tried again")
		}
		expectPrompt(t, b.lastAsked(), "user: second", "assistant: ok", "user: third")
	})
}

func TestTheHistoryHasSettings(t *testing.T) {
	for want, config := range map[int]pipeline.Config{
		0: {HistoryLines: new(0)}, 10: {HistoryLines: new(5)}, 58: {HistoryLines: new(100)},
	} {
		testkit.Bubble(t, func(t *testing.T) {
			b := startBot(t, config, withContext(1<<20, "ok"))
			for i := range 30 {
				b.turn("ann", fmt.Sprintf("%02d", i))
			}
			if got := len(b.lastAsked().History); got != want {
				t.Errorf("%d lines, want %d", got, want)
			}
		})
	}
}
