package kv

import (
	"sync"
	"testing"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/testkit"
)

func increment(c Counter) (Counter, bool) { c.Pending++; return c, true }

func newBuckets(t *testing.T) Buckets {
	b := Buckets{JetStream: testkit.Connect(t, testkit.Server(t)), Namespace: "bot"}
	for _, name := range names.Buckets {
		_, err := b.JetStream.CreateStream(t.Context(), stream.Bucket(b.Namespace, name, 1))
		testkit.OK(t, err)
	}
	return b
}

func TestConcurrentChangesAllLand(t *testing.T) {
	buckets := newBuckets(t)
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			var err error
			for i := 0; i < 10 && err == nil; i++ {
				_, err = buckets.Counter("ann").Change(t.Context(), increment)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	workers.Wait()
	if got, err := buckets.Counter("ann").Load(t.Context()); got.Pending != 40 || err != nil {
		t.Errorf("got %+v, %v; want 40", got, err)
	}
}

func TestChangeStartsAgainAfterAnOperatorsEdit(t *testing.T) {
	buckets := newBuckets(t)
	counters, err := buckets.JetStream.KeyValue(t.Context(), "bot_counters")
	testkit.OK(t, err)
	cell := buckets.Counter("ann")
	for name, edit := range map[string]func() error{
		"delete": func() error { return counters.Delete(t.Context(), "ann") },
		"purge":  func() error { return counters.Purge(t.Context(), "ann") },
		"garbage": func() error {
			_, err := counters.PutString(t.Context(), "ann", `{"pending":9,"version":"x"}`)
			return err
		},
	} {
		_, err := cell.Change(t.Context(), increment)
		testkit.OK(t, err)
		testkit.OK(t, edit())
		if got, err := cell.Change(t.Context(), increment); got.Pending != 1 || err != nil {
			t.Errorf("after %s: got %+v, %v; want 1", name, got, err)
		}
	}
}
