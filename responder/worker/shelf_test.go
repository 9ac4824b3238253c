package worker_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/kv"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

func bulkyText(i int) string { return strconv.Itoa(i) + strings.Repeat("x", 60_000) }

func bulkyFile(i int) []chat.Attachment {
	return []chat.Attachment{{Type: "application/pdf", Data: bytes.Repeat([]byte{byte(i)}, 5000)}}
}

func bulkyMessage(i int) ingest.Message {
	return ingest.Message{ID: strconv.Itoa(i), Text: bulkyText(i), Attachments: bulkyFile(i), Metadata: fmt.Appendf(nil, "%d", i)}
}

// sayingTo is a bot whose receiver fails while down is set.
func sayingTo(t *testing.T, config pipeline.Config, down *atomic.Bool) *bot {
	config.Receiver = responder.ReceiverFunc(func(context.Context, responder.Reply) error {
		if down.Load() {
			return errors.New("down")
		}
		return nil
	})
	return startBot(t, config, func(context.Context, responder.Turn) (string, error) { return "ok", nil })
}

func TestMessagesThatWaitedInTheLogReachTheModelWhole(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		b := sayingTo(t, pipeline.Config{}, new(atomic.Bool))
		for i := range 10 {
			b.send("ann", bulkyMessage(i))
		}
		_, err := b.Producer().Edit(t.Context(), "ann", "9", "shorter")
		testkit.OK(t, err)
		time.Sleep(time.Minute)
		var pending []responder.Message
		for _, turn := range b.asked() {
			pending = append(pending, turn.Pending...)
		}
		if len(pending) != 10 || pending[9].Text != "shorter" {
			t.Fatalf("the model got %d messages, or not the edit of the last", len(pending))
		}
		for i, m := range pending {
			if want := bulkyMessage(i); i < 9 && m.Text != want.Text || !bytes.Equal(m.Attachments[0].Data, want.Attachments[0].Data) || !bytes.Equal(m.Metadata, want.Metadata) {
				t.Errorf("message %d came with %d bytes of text, %d of data and the metadata %s", i, len(m.Text), len(m.Attachments[0].Data), m.Metadata)
			}
		}
	})
}

func TestMessagesThatWaitedInTheLogAreTakenOverWithTheirText(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		b := sayingTo(t, pipeline.Config{}, new(atomic.Bool))
		for i := range 10 {
			b.send("ann", bulkyMessage(i))
		}
		_, err := b.Producer().Pause(t.Context(), "ann", time.Second)
		testkit.OK(t, err)
		time.Sleep(5 * time.Second)
		b.turn("ann", "again")
		history := b.lastAsked().History
		if last := history[len(history)-1]; last.ID != "9" || len(last.Text) != limits.HistoryLineText {
			t.Errorf("the history ends with message %s, and %d bytes of it", last.ID, len(last.Text))
		}
	})
}

func TestSaysThatWaitedInTheLogAreSentWholeAndAreLimited(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		var down atomic.Bool
		down.Store(true)
		config := pipeline.Config{MaxPending: 4, DataDir: t.TempDir()}
		b := sayingTo(t, config, &down)
		for i := range 5 { // The first waits as a reply.
			_, err := b.Producer().Say(t.Context(), "ann", chat.Say{Role: chat.Staff, Text: bulkyText(i), Extras: chat.Extras{Attachments: bulkyFile(i)}})
			testkit.OK(t, err)
		}
		time.Sleep(10 * time.Second)
		const say = `{"role": "staff", "text": "more"}`
		b.expectHTTP("POST", "/v1/conversations/ann/say", say, http.StatusTooManyRequests, "says waiting")
		b.expectHTTP("POST", "/v1/conversations/ann/messages", `{"text": "hi"}`, http.StatusAccepted, "")
		testkit.OK(t, b.Close())

		down.Store(false)
		b = sayingTo(t, config, &down)
		time.Sleep(2 * time.Minute)
		b.expectReplies(bulkyText(0), bulkyText(1), bulkyText(2), bulkyText(3), bulkyText(4), "ok")
		for i, reply := range b.heard()[:5] {
			if !bytes.Equal(reply.Attachments[0].Data, bulkyFile(i)[0].Data) || reply.Role != chat.Staff {
				t.Errorf("say %d has lost its file or its role", i)
			}
		}
		b.expectHTTP("POST", "/v1/conversations/ann/say", say, http.StatusAccepted, "")
	})
}

func TestPendingBytesAreCountedAndLimited(t *testing.T) {
	url := testkit.Server(t)
	b := sayingTo(t, pipeline.Config{NATSURL: url, MaxPending: limits.PendingSamples, Quiet: new(time.Minute), MaxWait: time.Minute}, new(atomic.Bool))
	buckets := kv.Buckets{JetStream: testkit.Connect(t, url), Namespace: "turngate"}
	counts := func(bytes int) func() bool {
		return func() bool {
			counter, _, err := journal.Log{JetStream: buckets.JetStream, Namespace: buckets.Namespace}.Counter(t.Context(), "ann")
			return err == nil && counter.Bytes == bytes
		}
	}
	b.send("ann", bulkyMessage(1))
	testkit.Eventually(t, "the message's bytes are counted", counts(65_002))
	_, err := buckets.Counter("ann").Change(t.Context(), func(c kv.Counter) (kv.Counter, bool) {
		c.Bytes = limits.PendingBytes
		return c, true
	})
	testkit.OK(t, err)
	if _, err := b.Send(t.Context(), "ann", bulkyMessage(2)); !errors.Is(err, ingest.ErrTooMany) {
		t.Errorf("a message past the limit got %v", err)
	}
	b.say("ann", "a small one")
	_, err = b.Producer().Stop(t.Context(), "ann")
	testkit.OK(t, err)
	testkit.Eventually(t, "the stop has cleared the count", counts(0))
	b.send("ann", bulkyMessage(2))
}

func TestAPromptKeepsOnlyTheMemoryThatItsImagesTake(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		const conversations, files = 12, 10
		var running atomic.Int64
		b := startBot(t, pipeline.Config{}, func(_ context.Context, turn responder.Turn) (string, error) {
			if turn.Conversation != "text" {
				running.Add(1)
				time.Sleep(10 * time.Second)
			}
			return "ok", nil
		})
		// An image with only a name may have to be downloaded, so its prompt first asks for the most that it could need.
		for i := range conversations {
			b.send(strconv.Itoa(i), ingest.Message{Text: "see", Attachments: slices.Repeat([]chat.Attachment{{Type: "image/png"}}, files)})
		}
		b.turn("text", "hi")
		if len(b.heard()) != 1 || running.Load() != conversations {
			t.Errorf("%d replies have come, and %d calls with images have begun", len(b.heard()), running.Load())
		}
	})
}
