package worker_test

import (
	"cmp"
	"context"
	"log/slog"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// bot is a real pipeline on a real NATS server, with no listener, which remembers its calls and replies.
type bot struct {
	*pipeline.Pipeline
	t *testing.T

	mu      sync.Mutex
	calls   []responder.Turn
	replies []responder.Reply
}

type model func(ctx context.Context, turn responder.Turn) (string, error)

func startBot(t *testing.T, config pipeline.Config, answer model) *bot {
	b := &bot{t: t}
	config.DataDir, config.Sync = cmp.Or(config.DataDir, t.TempDir()), "1h"
	config.Logger = slog.New(slog.DiscardHandler)
	config.Model = responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		b.mu.Lock()
		b.calls = append(b.calls, turn)
		b.mu.Unlock()
		text, err := answer(ctx, turn)
		return responder.Answer{Text: text}, err
	})
	config.Receiver = b.recording(config.Receiver)
	var err error
	b.Pipeline, err = pipeline.Start(t.Context(), config)
	testkit.OK(t, err)
	t.Cleanup(func() { testkit.OK(t, b.Close()) })
	return b
}

// Close lets the requests under way finish first, as a test on the fake clock needs.
func (b *bot) Close() error {
	testkit.Settle()
	return b.Pipeline.Close()
}

func (b *bot) recording(next responder.Receiver) responder.ReceiverFunc {
	return func(ctx context.Context, reply responder.Reply) error {
		if next != nil {
			if err := next.Receive(ctx, reply); err != nil {
				return err
			}
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		b.replies = append(b.replies, reply)
		return nil
	}
}

func (b *bot) send(conversation string, m ingest.Message) {
	b.t.Helper()
	_, err := b.Send(b.t.Context(), conversation, m)
	testkit.OK(b.t, err)
}

// say sends a message whose id is its text, or the start of that.
func (b *bot) say(conversation, text string) {
	b.t.Helper()
	b.send(conversation, ingest.Message{ID: strings.TrimSpace(text[:min(len(text), 40)]), Text: text})
}

// turn is say, with time for the turn to end.
func (b *bot) turn(conversation, text string) {
	b.t.Helper()
	b.say(conversation, text)
	time.Sleep(3 * time.Second)
}

func (b *bot) heard() []responder.Reply {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.replies)
}

func (b *bot) asked() []responder.Turn {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.calls)
}

func (b *bot) lastAsked() responder.Turn {
	calls := b.asked()
	return calls[len(calls)-1]
}

func (b *bot) expectReplies(want ...string) {
	b.t.Helper()
	var got []string
	for _, reply := range b.heard() {
		got = append(got, reply.Text)
	}
	if !slices.Equal(got, want) {
		b.t.Fatalf("the replies are %q, want %q", got, want)
	}
}

func (b *bot) failures() []admin.Failure {
	b.t.Helper()
	list, err := b.Admin().Failures(b.t.Context(), admin.Page{Limit: 500})
	testkit.OK(b.t, err)
	return list.Failures
}

// expectHTTP calls the API, and checks the status and a part of the answer.
func (b *bot) expectHTTP(method, path, body string, status int, part string) {
	b.t.Helper()
	res := httptest.NewRecorder()
	b.Handler().ServeHTTP(res, httptest.NewRequestWithContext(b.t.Context(), method, path, strings.NewReader(body)))
	if res.Code != status || !strings.Contains(res.Body.String(), part) {
		b.t.Errorf("%s %s: got %d %.2000s; want %d with %q", method, path, res.Code, res.Body, status, part)
	}
}

func expectPrompt(t *testing.T, turn responder.Turn, want ...string) {
	t.Helper()
	var got []string
	for _, m := range turn.Prompt() {
		got = append(got, string(m.Role)+": "+m.Text)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the prompt is %q, want %q", got, want)
	}
}
