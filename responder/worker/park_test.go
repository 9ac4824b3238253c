package worker_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// outage is a receiver that fails for the conversations whose ids begin with "dead", until it is over.
type outage struct {
	retryAfter time.Duration
	over       atomic.Bool
	failed     atomic.Int64
}

func (o *outage) Receive(_ context.Context, reply responder.Reply) error {
	if o.over.Load() || !strings.HasPrefix(reply.Conversation, "dead") {
		return nil
	}
	o.failed.Add(1)
	return responder.RetryAfter(errors.New("down"), o.retryAfter)
}

func repeatText(_ context.Context, turn responder.Turn) (string, error) { return turn.Text(), nil }

func (b *bot) status() admin.Status {
	b.t.Helper()
	status, err := b.Admin().Status(b.t.Context())
	testkit.OK(b.t, err)
	return status
}

func TestAParkedReplyAndTheMessagesBehindItOutlastRetentionAndARestart(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		receiver := &outage{retryAfter: 90 * time.Second}
		receiver.over.Store(true)
		config := pipeline.Config{DataDir: t.TempDir(), Receiver: receiver, Retention: new(20 * time.Second)}
		b := startBot(t, config, repeatText)
		b.turn("dead", "zero") // The counter then names an outcome, so reads may skip.
		receiver.over.Store(false)
		began := time.Now()
		b.turn("dead", "one")
		b.turn("dead", "two")
		b.turn("ann", "hello")
		time.Sleep(40 * time.Second)
		testkit.OK(t, b.Close())

		b = startBot(t, config, repeatText)
		b.turn("dead", "three")
		s := b.status()
		if s.Backlog != 1 || s.Retrying != 1 || s.Conversations != 2 || s.Oldest == nil || s.Oldest.At.Sub(began).Abs() > time.Second || len(s.Losses) > 0 {
			t.Errorf("the status is %+v, and the oldest is %+v", s, s.Oldest)
		}
		receiver.over.Store(true)
		b.expectReplies()
		time.Sleep(50 * time.Second)
		b.expectReplies("one", "two\nthree")
		if s := b.status(); s.Backlog != 0 || s.Retrying != 0 || receiver.failed.Load() != 1 {
			t.Errorf("after %d failed attempts, the status is %+v", receiver.failed.Load(), s)
		}
	})
}

func TestAReceiverThatFailsForManyIsPacedAndThenDrainsQuickly(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		const conversations, seconds = 300, 10
		receiver := &outage{}
		b := startBot(t, pipeline.Config{Receiver: receiver}, repeatText)
		for i := range conversations {
			b.say(fmt.Sprint("dead", i), "hello")
		}
		time.Sleep(seconds * time.Second)
		most := limits.QuickRetries + limits.Recalls + 2*limits.RetryRate*seconds
		if retries := int(receiver.failed.Load()) - conversations; retries > most {
			t.Errorf("%d retries in %d s, want at most %d", retries, seconds, most)
		}
		b.turn("ann", "hello")
		b.expectReplies("hello")

		receiver.over.Store(true)
		time.Sleep(4 * time.Second) // The slow rate alone would take 30 s.
		if n := len(b.heard()); n < conversations*2/3 {
			t.Errorf("only %d replies have arrived", n)
		}
		time.Sleep(35 * time.Second) // The others wait out their back-off.
		if s := b.status(); len(b.heard()) != conversations+1 || s.Backlog != 0 {
			t.Errorf("%d replies have arrived, and the status is %+v", len(b.heard()), s)
		}
	})
}
