package kv

import (
	"sync"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
)

func increment(c Counter) (Counter, bool) { c.Pending++; return c, true }

func TestConcurrentChangesAllLand(t *testing.T) {
	js := testkit.Connect(t, testkit.Server(t))
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			buckets, err := Open(t.Context(), js, "bot", 1)
			for i := 0; i < 10 && err == nil; i++ {
				_, err = buckets.Counter("ann").Change(t.Context(), increment)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	workers.Wait()
	buckets, err := Open(t.Context(), js, "bot", 1)
	testkit.OK(t, err)
	if got, err := buckets.Counter("ann").Load(t.Context()); got.Pending != 40 || err != nil {
		t.Errorf("got %+v, %v; want 40", got, err)
	}
}

func TestChangeStartsAgainAfterAnOperatorsEdit(t *testing.T) {
	buckets, err := Open(t.Context(), testkit.Connect(t, testkit.Server(t)), "bot", 1)
	testkit.OK(t, err)
	cell := buckets.Counter("ann")
	for name, edit := range map[string]func() error{
		"delete": func() error { return buckets.counters.Delete(t.Context(), "ann") },
		"purge":  func() error { return buckets.counters.Purge(t.Context(), "ann") },
		"garbage": func() error {
			_, err := buckets.counters.PutString(t.Context(), "ann", `{"pending":9,"version":"x"}`)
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
