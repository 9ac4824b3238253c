package pipeline_test

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/goleak"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

func TestMain(m *testing.M) {
	testkit.Overlap(16)
	// A closed NATS client sleeps out its last wait to reconnect.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/nats-io/nats.go.(*Conn).doReconnect"))
}

var (
	atOnce = new(time.Duration(0))
	// slowWindow keeps a burst together in one turn.
	slowWindow = new(1500 * time.Millisecond)
)

// testBot is like a pipelinetest.Bot, but has no listeners, so that it can run in a bubble.
type testBot struct {
	*pipeline.Pipeline
	t       *testing.T
	js      jetstream.JetStream
	replies sync.Map // It holds a channel for each conversation.
}

func start(t *testing.T, config pipeline.Config) *testBot {
	t.Helper()
	b := &testBot{t: t}
	config.DataDir = cmp.Or(config.DataDir, t.TempDir())
	config.Sync = "1h"
	config.Quiet = cmp.Or(config.Quiet, new(200*time.Millisecond))
	config.Logger = cmp.Or(config.Logger, slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})))
	receiver := config.Receiver
	var seen sync.Map
	config.Receiver = responder.ReceiverFunc(func(ctx context.Context, reply responder.Reply) error {
		if receiver != nil {
			if err := receiver.Receive(ctx, reply); err != nil {
				return err
			}
		}
		if _, repeat := seen.LoadOrStore(reply.ID, true); !repeat {
			b.unread(reply.Conversation) <- reply
		}
		return nil
	})
	config.DrainTimeout = cmp.Or(config.DrainTimeout, 200*time.Millisecond)
	b.Pipeline = must(pipeline.Start(t.Context(), config))
	t.Cleanup(func() { testkit.OK(t, b.Close()) })
	if config.NATSURL != "" {
		b.js = testkit.Connect(t, config.NATSURL)
	} else {
		b.js = testkit.Connect(t, "", b.InProcess()...)
	}
	return b
}

// Close lets the requests under way finish first, as a test on the fake clock needs.
func (b *testBot) Close() error {
	testkit.Settle()
	return b.Pipeline.Close()
}

func (b *testBot) unread(conversation string) chan responder.Reply {
	replies, _ := b.replies.LoadOrStore(conversation, make(chan responder.Reply, 100))
	return replies.(chan responder.Reply)
}

func (b *testBot) Say(conversation string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		_, err := b.Send(b.t.Context(), conversation, ingest.Message{Text: text})
		testkit.OK(b.t, err)
	}
}

func (b *testBot) Reply(conversation string) responder.Reply {
	b.t.Helper()
	return testkit.Receive(b.t, b.unread(conversation))
}

// request calls the API's handler. It takes headers as name, value, name, value.
func (b *testBot) request(method, path, body string, headers ...string) response {
	req := httptest.NewRequestWithContext(b.t.Context(), method, path, strings.NewReader(body))
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	res := httptest.NewRecorder()
	b.Handler().ServeHTTP(res, req)
	return response{res.Code, res.Header(), res.Body.String()}
}

// puppet is a model whose every call the test answers.
type puppet chan call

type call struct {
	responder.Turn
	cancelled <-chan struct{}
	answers   chan<- string
}

func (p puppet) Answer(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
	answers, usage := make(chan string, 1), &responder.Usage{Input: 7, Output: 3}
	select {
	case p <- call{Turn: turn, cancelled: ctx.Done(), answers: answers}:
	case <-ctx.Done():
		return responder.Answer{}, ctx.Err()
	}
	select {
	case text := <-answers:
		return responder.Answer{Text: text, Usage: usage}, nil
	case <-ctx.Done():
		return responder.Answer{Usage: usage}, ctx.Err()
	}
}

// next returns the next call, which must be for the given pending text.
func (p puppet) next(t *testing.T, text string) call {
	t.Helper()
	c := testkit.Receive(t, p)
	if c.Text() != text {
		t.Fatalf("the model was asked %q, want %q", c.Text(), text)
	}
	return c
}

func (c call) answer(text string) { c.answers <- text }

func expectReply(t *testing.T, bot interface{ Reply(string) responder.Reply }, conversation, text string) responder.Reply {
	t.Helper()
	reply := bot.Reply(conversation)
	if reply.Text != text {
		t.Fatalf("the reply is %q, want %q", reply.Text, text)
	}
	return reply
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

// settled waits until nothing is left to do, so that no reply can follow.
func settled(t *testing.T, js jetstream.JetStream) {
	t.Helper()
	testkit.Eventually(t, "every message to be acknowledged", func() bool {
		stream, err := js.Stream(t.Context(), "TURNGATE_CHAT")
		if err != nil {
			return false
		}
		consumer, err := stream.Consumer(t.Context(), "responder")
		return err == nil && consumer.CachedInfo().AckFloor.Stream >= stream.CachedInfo().State.LastSeq
	})
}

// recorded returns a conversation's entries of one kind, once it has settled.
func recorded[B journal.Body](t *testing.T, js jetstream.JetStream, key names.Key) (bodies []B) {
	t.Helper()
	settled(t, js)
	reader, err := journal.Log{JetStream: js, Namespace: names.Default}.NewReader()
	testkit.OK(t, err)
	defer reader.Close()
	page, err := reader.Read(t.Context(), key, 1)
	testkit.OK(t, err)
	for _, entry := range page.Entries {
		if body, ok := entry.Body.(B); ok {
			bodies = append(bodies, body)
		}
	}
	return bodies
}

func lastOn[T any](t *testing.T, js jetstream.JetStream, streamName, subject string) (value T) {
	t.Helper()
	stream, err := js.Stream(t.Context(), streamName)
	testkit.OK(t, err)
	msg, err := stream.GetLastMsgForSubject(t.Context(), subject)
	testkit.OK(t, err)
	testkit.OK(t, json.Unmarshal(msg.Data, &value))
	return value
}

type response struct {
	status int
	header http.Header
	body   string
}

// request takes headers as name, value, name, value.
func request(t *testing.T, method, url, body string, headers ...string) response {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	testkit.OK(t, err)
	req.Close = true
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	req.Host = req.Header.Get("Host")
	res, err := http.DefaultClient.Do(req)
	testkit.OK(t, err)
	defer res.Body.Close()
	data, err := io.ReadAll(res.Body)
	testkit.OK(t, err)
	return response{res.StatusCode, res.Header, string(data)}
}

func (r response) expect(t *testing.T, status int, part string) response {
	t.Helper()
	if r.status != status || !strings.Contains(r.body, part) {
		t.Errorf("got %d %.300s; want %d with %q", r.status, r.body, status, part)
	}
	if status >= 400 && r.header.Get("Content-Type") != "application/problem+json" {
		t.Errorf("a %d came as %s", status, r.header.Get("Content-Type"))
	}
	return r
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v; want one with %q", err, part)
		}
	}
}
