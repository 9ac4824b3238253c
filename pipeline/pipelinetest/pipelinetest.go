// Package pipelinetest gives a test a running pipeline, on a real NATS server
// of its own.
package pipelinetest

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// patience is generous because it only delays a test that is about to fail.
const patience = 20 * time.Second

// Bot is a running pipeline that remembers its replies.
type Bot struct {
	*pipeline.Pipeline
	t testing.TB

	mu     sync.Mutex
	unread map[string][]responder.Reply
	seen   map[string]bool
	change chan struct{} // closed, and replaced, at each reply
}

// Start runs a pipeline until the test ends. What config leaves unset suits a
// test: a temporary folder, free loopback ports, a window of 200 ms, no sync
// for each write, and warnings in the test's output.
func Start(t testing.TB, config pipeline.Config) *Bot {
	t.Helper()
	b := &Bot{t: t, unread: map[string][]responder.Reply{}, seen: map[string]bool{}, change: make(chan struct{})}
	config.DataDir = cmp.Or(config.DataDir, t.TempDir())
	config.HTTPAddr = cmp.Or(config.HTTPAddr, "127.0.0.1:0")
	config.NATSAddr = cmp.Or(config.NATSAddr, "127.0.0.1:0")
	config.Sync = cmp.Or(config.Sync, "1h")
	config.Quiet = cmp.Or(config.Quiet, new(200*time.Millisecond))
	config.DrainTimeout = cmp.Or(config.DrainTimeout, 200*time.Millisecond)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})))
	config.Receiver = b.recording(config.Receiver)

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var err error
	if b.Pipeline, err = pipeline.Start(ctx, config); err != nil {
		t.Fatalf("start the pipeline: %v", err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Errorf("close the pipeline: %v", err)
		}
	})
	return b
}

// recording keeps each reply, once, after the test's own receiver has taken it.
func (b *Bot) recording(next responder.Receiver) responder.ReceiverFunc {
	return func(ctx context.Context, reply responder.Reply) error {
		if next != nil {
			if err := next.Receive(ctx, reply); err != nil {
				return err
			}
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		if !b.seen[reply.ID] {
			b.seen[reply.ID] = true
			b.unread[reply.Conversation] = append(b.unread[reply.Conversation], reply)
			close(b.change)
			b.change = make(chan struct{})
		}
		return nil
	}
}

// Say sends texts to a conversation as one burst, and fails the test on an error.
func (b *Bot) Say(conversation string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		if _, err := b.Send(b.t.Context(), conversation, ingest.Message{Text: text}); err != nil {
			b.t.Fatalf("send to %q: %v", conversation, err)
		}
	}
}

// Reply returns a conversation's next reply, and fails the test if none comes in 20 s.
func (b *Bot) Reply(conversation string) responder.Reply {
	b.t.Helper()
	timeout := time.After(patience)
	for {
		reply, change := b.take(conversation)
		if change == nil {
			return reply
		}
		select {
		case <-change:
		case <-timeout:
			b.t.Fatalf("no reply to %q in %v", conversation, patience)
		}
	}
}

// take returns the next reply, or else what to wait on.
func (b *Bot) take(conversation string) (responder.Reply, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	unread := b.unread[conversation]
	if len(unread) == 0 {
		return responder.Reply{}, b.change
	}
	b.unread[conversation] = unread[1:]
	return unread[0], nil
}
