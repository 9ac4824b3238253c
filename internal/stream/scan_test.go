package stream_test

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/testkit"
)

func streamOf(t *testing.T, js jetstream.JetStream, entries int, data []byte) {
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "LOG", Subjects: []string{"log"}, Storage: jetstream.MemoryStorage})
	testkit.OK(t, err)
	for range entries {
		_, err := js.Publish(t.Context(), "log", data)
		testkit.OK(t, err)
	}
}

func TestAScanPullsFewLargeEntriesAtATime(t *testing.T) {
	t.Parallel()
	js := testkit.Connect(t, testkit.Server(t))
	streamOf(t, js, 10, make([]byte, js.Conn().MaxPayload()))
	var visited, ahead uint64
	testkit.OK(t, stream.Scan(t.Context(), js, "LOG", jetstream.ConsumerConfig{}, func(stream.Stored) error {
		visited++
		testkit.OK(t, js.Conn().Flush())
		ahead = max(ahead, js.Conn().Stats().InBytes/uint64(js.Conn().MaxPayload())-visited)
		return nil
	}))
	if visited != 10 || ahead > 0 {
		t.Errorf("it visited %d entries, and had received up to %d beyond the one that it was at", visited, ahead)
	}
}

// slowLink holds up each read that brings the word "late".
type slowLink struct{ net.Conn }

func (slowLink) Dial(network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).Dial(network, address)
	return slowLink{conn}, err
}

func (l slowLink) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	if bytes.Contains(p[:n], []byte(" late ")) {
		time.Sleep(1100 * time.Millisecond)
	}
	return n, err
}

func TestAScanOutlastsAPullThatTakesOverASecond(t *testing.T) {
	t.Parallel()
	js := testkit.Connect(t, testkit.Server(t), nats.SetCustomDialer(slowLink{}))
	streamOf(t, js, 1, []byte(" late "))
	visited := 0
	err := stream.Scan(t.Context(), js, "LOG", jetstream.ConsumerConfig{}, func(stream.Stored) error {
		visited++
		return nil
	})
	if err != nil || visited != 1 {
		t.Errorf("it visited %d entries, and ended with %v", visited, err)
	}
}

func TestAScanDoesNotFailOnAnEntryThatIsBeingReplaced(t *testing.T) {
	t.Parallel()
	url := testkit.Server(t)
	reader, writer := testkit.Connect(t, url), testkit.Connect(t, url)
	_, err := writer.CreateStream(t.Context(), jetstream.StreamConfig{Name: "LOG", Subjects: []string{"log"}, MaxMsgsPerSubject: 1, Storage: jetstream.MemoryStorage})
	testkit.OK(t, err)
	var replacing sync.WaitGroup
	defer replacing.Wait()
	var done atomic.Bool
	defer done.Store(true)
	replacing.Go(func() {
		for !done.Load() {
			_, _ = writer.Publish(t.Context(), "log", nil) // One that fails only makes the race less likely.
		}
	})
	for range 200 {
		testkit.OK(t, stream.Scan(t.Context(), reader, "LOG", jetstream.ConsumerConfig{}, func(stream.Stored) error { return nil }))
	}
}
