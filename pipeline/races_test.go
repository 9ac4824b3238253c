package pipeline_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
	"github.com/turngate/turngate/responder"
)

// The orders in which a worker's write and its rival can come.
const (
	// rivalFirst stores the rival while the worker's write is held on its way, so only NATS can refuse that write.
	rivalFirst = "rival-first"
	// workerFirst sends the rival once the worker's write is in the log.
	workerFirst = "worker-first"
	// together starts both from inside the model call, a random moment apart.
	together = "together"
)

// round is one race, in a conversation of its own, between a worker's write and a rival's.
type round struct {
	conversation, order string
	kind                string // The worker writes an "outcome" or a "claim".
	rival               func(ctx context.Context, conversation string) (ingest.Ack, error)

	called, held, acted atomic.Bool
	rivalEnded          chan struct{}
	rivalSeq            uint64 // It stays 0 if the rival was not acknowledged.
}

func (r *round) sendRival(ctx context.Context) {
	ack, _ := r.rival(ctx, r.conversation)
	r.rivalSeq = ack.Seq
	close(r.rivalEnded)
}

// call plays the model's part in the round's first call.
func (r *round) call(ctx context.Context, turn responder.Turn) {
	if r.order == together {
		time.AfterFunc(rand.N(4*time.Millisecond), func() { r.sendRival(context.WithoutCancel(ctx)) })
		time.Sleep(rand.N(4 * time.Millisecond))
	}
	if r.kind != "claim" {
		return
	}
	r.acted.Store(turn.Claim(ctx) == nil)
	if r.order == workerFirst {
		<-r.rivalEnded // The rival then meets a claimed turn that is still running.
	}
}

// workerSeq returns where the log has the claim, or a reply to the old text, or else 0.
func (r *round) workerSeq(t *testing.T, js jetstream.JetStream) (seq uint64) {
	testkit.OK(t, journal.Log{JetStream: js, Namespace: names.Default}.WalkLast(t.Context(), names.Key(r.conversation), 0, 100, func(entry journal.Entry) {
		_, isClaim := entry.Body.(journal.Claim)
		if o, ok := entry.Body.(journal.Outcome); isClaim || ok && o.Text == "old" && r.kind == "outcome" {
			seq = entry.Seq
		}
	}))
	return seq
}

// play runs the round, and checks that whichever entry the log has first has won.
func (r *round) play(t *testing.T, bot *pipelinetest.Bot, js jetstream.JetStream) (rivalWon bool) {
	testkit.Eventually(t, "the message to be stored", func() bool {
		_, err := bot.Send(t.Context(), r.conversation, ingest.Message{ID: "m", Text: "old"})
		return err == nil
	})
	if r.order == workerFirst {
		testkit.Eventually(t, "the worker's entry", func() bool { return r.workerSeq(t, js) > 0 })
		r.sendRival(t.Context())
	}
	testkit.Receive(t, r.rivalEnded)
	settled(t, js)
	workerSeq := r.workerSeq(t, js)
	if r.rivalSeq > 0 && workerSeq > r.rivalSeq || r.acted.Load() && workerSeq == 0 {
		t.Errorf("%s: the worker's entry is at %d, and its rival at %d", r.conversation, workerSeq, r.rivalSeq)
	}
	rivalWon = workerSeq == 0
	if r.order != together && (r.rivalSeq == 0 || rivalWon != (r.order == rivalFirst)) {
		t.Errorf("%s did not go as arranged: the worker's entry is at %d, and its rival at %d", r.conversation, workerSeq, r.rivalSeq)
	}
	return rivalWon
}

func TestRacesOnThreeNodes(t *testing.T) {
	t.Parallel()
	urls := testkit.Cluster(t)
	js := testkit.Connect(t, urls[0])
	producer := must(ingest.NewProducer(js, ""))
	var current atomic.Pointer[round]
	current.Store(&round{})
	model := responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		if r := current.Load(); r.conversation == turn.Conversation && !r.called.Swap(true) {
			r.call(ctx, turn)
		}
		return responder.Answer{Text: turn.Text()}, nil
	})
	holdWrite := func(line string) {
		if r := current.Load(); r.order == rivalFirst && line == "Turngate-Kind: "+r.kind+"\r\n" && !r.held.Swap(true) {
			r.sendRival(t.Context())
		}
	}
	var bot *pipelinetest.Bot
	for _, url := range urls {
		bot = pipelinetest.Start(t, pipeline.Config{NATSURL: relay(t, url, holdWrite), Replicas: 3, Model: model, Quiet: atOnce, MaxDiscards: new(0), LeaseTTL: 20 * time.Second})
	}
	for name, race := range map[string]*round{
		"pause": {kind: "outcome", rival: func(ctx context.Context, c string) (ingest.Ack, error) { return producer.Pause(ctx, c, 0) }},
		"edit":  {kind: "outcome", rival: func(ctx context.Context, c string) (ingest.Ack, error) { return producer.Edit(ctx, c, "m", "new") }},
		"message": {kind: "claim", rival: func(ctx context.Context, c string) (ingest.Ack, error) {
			return producer.Send(ctx, c, ingest.Message{ID: "n", Text: "new"})
		}},
	} {
		for order, rounds := range map[string]int{rivalFirst: 5, workerFirst: 5, together: testkit.Size(15, 60)} {
			rivalWins := 0
			for i := range rounds {
				r := &round{conversation: fmt.Sprint(name, "-", order, "-", i), order: order, kind: race.kind, rival: race.rival, rivalEnded: make(chan struct{})}
				current.Store(r)
				if r.play(t, bot, js) {
					rivalWins++
				}
			}
			t.Logf("%s, %s: the rival won %d of %d", name, order, rivalWins, rounds)
		}
	}
}

// relay returns another URL for a NATS server. Each line that a client sends there waits for a call of before.
func relay(t *testing.T, url string, before func(line string)) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	var running sync.WaitGroup
	forward := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		server, err := net.Dial("tcp", strings.TrimPrefix(url, "nats://"))
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		running.Go(func() { _, _ = io.Copy(client, server) })
		for lines := bufio.NewReader(client); err == nil; {
			var line string
			if line, err = lines.ReadString('\n'); err == nil {
				before(line)
				_, err = io.WriteString(server, line)
			}
		}
	}
	running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			running.Go(func() { forward(client) })
		}
	})
	t.Cleanup(func() {
		testkit.OK(t, listener.Close())
		running.Wait()
	})
	return "nats://" + listener.Addr().String()
}
