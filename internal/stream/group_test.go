package stream_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/testkit"
)

func onDisk(string, string) (func(), bool) { return nil, false }

var batchedLog = jetstream.StreamConfig{Name: "LOG", Subjects: []string{"test.log.>"}, AllowAtomicPublish: true}

// groupedOn creates the log, and returns a client that groups the writes to it. Only the server's own process has a stager.
func groupedOn(t *testing.T, plain jetstream.JetStream, stager stream.Stager) *stream.Grouped {
	t.Helper()
	_, err := plain.CreateStream(t.Context(), batchedLog)
	testkit.OK(t, err)
	js := &stream.Grouped{JetStream: plain, Batcher: &stream.Batcher{JetStream: plain, StageInMemory: stager}}
	js.Follow(batchedLog, 10*time.Millisecond, true, 1<<30)
	return js
}

// hostAndJoined returns the clients of an embedded server's own process, and of a worker that has joined it.
func hostAndJoined(t *testing.T) (host, joined *stream.Grouped) {
	t.Helper()
	server := testkit.Server(t)
	host = groupedOn(t, testkit.Connect(t, server), onDisk)
	testkit.OK(t, host.Batcher.Serve())
	testkit.OK(t, host.Conn().Flush())
	return host, groupedOn(t, testkit.Connect(t, server), nil)
}

func TestAWorkerBatchesItsOwnWritesIfNobodyTakesThem(t *testing.T) {
	writeTogether(t, groupedOn(t, testkit.Connect(t, testkit.Server(t)), nil))
}

func TestAJoinedWorkersWritesShareTheHostsBatches(t *testing.T) {
	host, joined := hostAndJoined(t)
	if most := writeTogether(t, host, joined); most != 2 {
		t.Errorf("no batch has the writes of more than %d worker", most)
	}
}

func TestARelayedWriteThatFailsTellsItsCause(t *testing.T) {
	_, joined := hostAndJoined(t)
	joined.Follow(batchedLog, time.Hour, true, 1<<30)
	if _, err := stream.Publish(t.Context(), joined, &nats.Msg{Subject: "test.log.a"}); err == nil || !strings.Contains(err.Error(), "time to gather") {
		t.Errorf("an hour to gather got %v", err)
	}

	joined.Follow(batchedLog, 0, true, 1<<30)
	testkit.OK(t, joined.DeleteStream(t.Context(), batchedLog.Name))
	_, err := stream.Publish(t.Context(), joined, &nats.Msg{Subject: "test.log.a"})
	if err == nil || stream.ErrorCode(err) != 0 || !strings.Contains(err.Error(), jetstream.ErrNoStreamResponse.Error()) {
		t.Errorf("a write to no stream got %v", err)
	}
}

// writeTogether checks that each writer hears what a write of its own would have, whether its
// batch lands or is refused. It returns the most workers that have shared one batch.
func writeTogether(t *testing.T, workers ...*stream.Grouped) (most int) {
	t.Helper()
	const writers, writes = 60, 12
	ctx := t.Context()
	var all sync.WaitGroup
	var stored sync.Map // the text by its sequence
	for w := range writers {
		all.Go(func() {
			subject, last := fmt.Sprint("test.log.", w), uint64(0)
			publish := func(text string, after uint64) (jetstream.PubAck, error) {
				header := nats.Header{jetstream.ExpectedLastSubjSeqHeader: {fmt.Sprint(after)}, jetstream.MsgIDHeader: {text}}
				header.Set("Worker", fmt.Sprint(w%len(workers)))
				return stream.Publish(ctx, workers[w%len(workers)], &nats.Msg{Subject: subject, Header: header, Data: []byte(text)})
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
	return checkStored(t, workers[0], &stored, writers*writes)
}

// checkStored checks that the log has exactly those texts, by their sequences. It returns the most workers that have shared one batch.
func checkStored(t *testing.T, js jetstream.JetStream, stored *sync.Map, count uint64) (most int) {
	t.Helper()
	ctx := t.Context()
	log, err := js.Stream(ctx, batchedLog.Name)
	testkit.OK(t, err)
	workersIn := map[string][]string{} // by batch
	for seq, text := range stored.Range {
		msg, err := log.GetMsg(ctx, seq.(uint64))
		if err != nil || string(msg.Data) != text {
			t.Fatalf("%s was told %d, which has %+v, %v", text, seq, msg, err)
		}
		if batch, worker := msg.Header.Get("Nats-Batch-Id"), msg.Header.Get("Worker"); batch != "" && !slices.Contains(workersIn[batch], worker) {
			workersIn[batch] = append(workersIn[batch], worker)
			most = max(most, len(workersIn[batch]))
		}
		if stream.Unfinished(msg.Header) > 0 {
			t.Errorf("%s looks like a part of a commit", text)
		}
	}
	if info, err := log.Info(ctx); err != nil || info.State.Msgs != count || len(workersIn) == 0 {
		t.Errorf("there were %d batches, and the stream has %+v, %v", len(workersIn), info, err)
	}
	return most
}

func TestWritesGoSinglyWhenStorageIsNearlyFull(t *testing.T) {
	ctx, plain := t.Context(), testkit.Connect(t, testkit.Server(t))
	js := groupedOn(t, plain, onDisk)
	js.Follow(batchedLog, 0, true, 1<<20)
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

func TestStaleWritesCostTheOthersNoSyncOfTheirOwn(t *testing.T) {
	const writes, staleEvery = 40, 4
	ctx, js := t.Context(), groupedOn(t, testkit.Connect(t, testkit.Server(t)), onDisk)
	msgs := make([]*nats.Msg, writes)
	for i := range msgs {
		after := "0"
		if i%staleEvery == 0 {
			after = "1000"
		}
		msgs[i] = &nats.Msg{Subject: fmt.Sprint("test.log.", i), Header: nats.Header{jetstream.ExpectedLastSubjSeqHeader: {after}}, Data: []byte("text")}
	}
	msgs[1].Header = nil

	batches := map[string]int{}
	for i, err := range js.Batcher.SendTogether(ctx, batchedLog.Name, msgs) {
		stored, readErr := stream.AskLeader(ctx, js, batchedLog.Name, stream.Query{LastFor: msgs[i].Subject})
		testkit.OK(t, readErr)
		switch isStale := i%staleEvery == 0; {
		case isStale && (!errors.Is(err, stream.ErrRefused) || stored.Seq > 0), !isStale && (err != nil || string(stored.Data) != "text"):
			t.Errorf("write %d got %v, and its subject has %+v", i, err, stored)
		case !isStale:
			batches[stored.Header.Get("Nats-Batch-Id")]++
		}
	}
	if len(batches) != 1 || batches[""] > 0 {
		t.Errorf("the writes that passed are in the batches %v", batches)
	}
}
