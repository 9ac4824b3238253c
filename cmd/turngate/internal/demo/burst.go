package demo

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/responder"
)

// The pace of the burst.
const (
	Quiet     = time.Second
	ModelTime = 1500 * time.Millisecond
)

// typing is the burst. Its last message comes while the model runs.
var typing = []struct {
	after time.Duration
	text  string
}{{0, "hi"}, {600 * time.Millisecond, "I need a table"}, {600 * time.Millisecond, "for two"}, {1400 * time.Millisecond, "sorry, make it four"}}

// Line is something said in one of the two chats.
type Line struct {
	Seconds float64 `json:"seconds"`
	Bot     bool    `json:"bot"`
	Text    string  `json:"text"`
	// Stale is a reply that did not know of a message sent before it.
	Stale bool `json:"stale"`
}

// Score is what one bot did.
type Score struct {
	Lines   []Line `json:"lines"`
	Replies int    `json:"replies"`
	Stale   int    `json:"stale_replies"`
	Calls   int    `json:"model_calls"`
}

// Chat watches one bot. It is that bot's model and its receiver.
type Chat struct {
	mu       sync.Mutex
	began    time.Time
	typed    int
	score    Score
	answered chan struct{} // closed once the last message has a reply
}

// NewChat returns an empty chat.
func NewChat() *Chat { return &Chat{answered: make(chan struct{})} }

// Answer stands in for a model that books tables.
func (c *Chat) Answer(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
	c.mu.Lock()
	c.score.Calls++
	c.mu.Unlock()
	if !backoff.Wait(ctx, ModelTime) {
		return responder.Answer{}, ctx.Err()
	}
	for _, rule := range [][2]string{{"four", "A table for four is booked."}, {"two", "A table for two is booked."}, {"table", "For how many?"}} {
		if strings.Contains(turn.Text(), rule[0]) {
			return responder.Answer{Text: rule[1]}, nil
		}
	}
	return responder.Answer{Text: "Hello! How can I help?"}, nil
}

// Receive records a reply, and whether it is stale.
func (c *Chat) Receive(_ context.Context, reply responder.Reply) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	stale := !slices.Contains(reply.Answers, fmt.Sprint(c.typed))
	c.score.Lines = append(c.score.Lines, Line{Seconds: time.Since(c.began).Seconds(), Bot: true, Text: reply.Text, Stale: stale})
	c.score.Replies++
	if stale {
		c.score.Stale++
	} else if c.typed == len(typing) {
		close(c.answered)
	}
	return nil
}

// Play types the burst into send, and returns once its last message is answered.
func (c *Chat) Play(ctx context.Context, send func(id, text string) error) (Score, error) {
	c.began = time.Now()
	for i, message := range typing {
		time.Sleep(message.after)
		c.mu.Lock()
		c.typed = i + 1
		c.score.Lines = append(c.score.Lines, Line{Seconds: time.Since(c.began).Seconds(), Text: message.text})
		c.mu.Unlock()
		if err := send(fmt.Sprint(i+1), message.text); err != nil {
			return Score{}, err
		}
	}
	select {
	case <-c.answered:
	case <-ctx.Done():
		return Score{}, ctx.Err()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.score, nil
}

// PlayNaive plays the burst to a bot that answers each message separately.
func PlayNaive(ctx context.Context) (Score, error) {
	c := NewChat()
	return c.Play(ctx, func(id, text string) error {
		go func() {
			if answer, err := c.Answer(ctx, responder.Turn{Pending: []responder.Message{{Text: text}}}); err == nil {
				_ = c.Receive(ctx, responder.Reply{Text: answer.Text, Answers: []string{id}})
			}
		}()
		return nil
	})
}
