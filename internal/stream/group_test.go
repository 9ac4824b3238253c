package stream_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/testkit"
)

func onDisk(string, string) (func(), bool) { return nil, false }

// Each writer must hear what a write of its own would have, whether its batch lands or is refused.
func TestGroupedWritesKeepTheirOwnResults(t *testing.T) {
	const writers, writes = 60, 12
	ctx, plain := t.Context(), testkit.Connect(t, testkit.Server(t))
	config := jetstream.StreamConfig{Name: "LOG", Subjects: []string{"test.log.>"}, AllowAtomicPublish: true}
	log, err := plain.CreateStream(ctx, config)
	testkit.OK(t, err)
	js := &stream.Grouped{JetStream: plain, StageInMemory: onDisk}
	js.Follow(config, true, 1<<30)

	var all sync.WaitGroup
	var stored sync.Map // the text by its sequence
	for w := range writers {
		all.Go(func() {
			subject, last := fmt.Sprint("test.log.", w), uint64(0)
			publish := func(text string, after uint64) (jetstream.PubAck, error) {
				header := nats.Header{jetstream.ExpectedLastSubjSeqHeader: {fmt.Sprint(after)}, jetstream.MsgIDHeader: {text}}
				return stream.Publish(ctx, js, &nats.Msg{Subject: subject, Header: header, Data: []byte(text)})
			}
			for n := range writes {
				text := fmt.Sprint(w, "/", n)
				ack, err := publish(text, last)
				if _, taken := stored.LoadOrStore(ack.Sequence, text); err != nil || ack.Duplicate || taken {
					t.Errorf("%s got %+v, %v", text, ack, err)
				}
				if last = ack.Sequence; n != writes/2 || w > 1 {
					continue
				}
				if _, err := publish(text+" stale", last-1); !errors.Is(err, stream.ErrRefused) {
					t.Errorf("a stale write got %v", err)
				}
				if ack, err := publish(text, last); err != nil || !ack.Duplicate || ack.Sequence != last {
					t.Errorf("a repeat got %+v, %v", ack, err)
				}
			}
		})
	}
	all.Wait()

	batched := 0
	for seq, text := range stored.Range {
		msg, err := log.GetMsg(ctx, seq.(uint64))
		if err != nil || string(msg.Data) != text {
			t.Fatalf("%s was told %d, which has %+v, %v", text, seq, msg, err)
		}
		if msg.Header.Get("Nats-Batch-Id") != "" {
			batched++
		}
		if stream.Unfinished(msg.Header) > 0 {
			t.Errorf("%s looks like a part of a commit", text)
		}
	}
	if info, err := log.Info(ctx); err != nil || info.State.Msgs != writers*writes || batched == 0 {
		t.Errorf("%d entries were batched, and the stream has %+v, %v", batched, info, err)
	}
}

func TestWritesGoSinglyWhenStorageIsNearlyFull(t *testing.T) {
	ctx, plain := t.Context(), testkit.Connect(t, testkit.Server(t))
	config := jetstream.StreamConfig{Name: "LOG", Subjects: []string{"test.log.>"}, AllowAtomicPublish: true}
	_, err := plain.CreateStream(ctx, config)
	testkit.OK(t, err)
	js := &stream.Grouped{JetStream: plain, StageInMemory: onDisk}
	js.Follow(config, true, 1<<30)
	js.Follow(config, true, 1<<20)
	sent, err := plain.Conn().SubscribeSync("test.log.>")
	testkit.OK(t, err)

	const writers = 300
	var all sync.WaitGroup
	for w := range writers {
		all.Go(func() {
			if _, err := stream.Publish(ctx, js, &nats.Msg{Subject: fmt.Sprint("test.log.", w)}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	for range writers {
		if msg, err := sent.NextMsgWithContext(ctx); err != nil || msg.Header.Get("Nats-Batch-Id") != "" {
			t.Fatalf("got %+v, %v", msg, err)
		}
	}
}
