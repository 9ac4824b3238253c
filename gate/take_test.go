package gate_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
)

func (c check) take(g *gate.Gate, o gate.TakeOptions, path string, takes int) gate.Task {
	c.Helper()
	task, err := g.Take(c.Context(), "todo/", o)
	if err != nil || task.Path != path || task.Takes != takes {
		c.Fatalf("got take %d of %q, %v; want take %d of %s", task.Takes, task.Path, err, takes, path)
	}
	return task
}

func (c check) noTask(g *gate.Gate) {
	c.Helper()
	if task, err := g.Take(c.Context(), "todo/", gate.TakeOptions{}); !errors.Is(err, gate.ErrNotFound) {
		c.Fatalf("got %q, %v; want no task", task.Path, err)
	}
}

// shareOut has sixteen agents on some workers finish so many tasks, and returns how many messages those sent to NATS for each.
func shareOut(t testing.TB, tasks, workers int) (sent float64) {
	url, ctx := startStore(t), t.Context()
	producer := connect(t, url, gate.Config{})
	for first := 0; first < tasks; first += 100 {
		var c gate.Commit
		for i := first; i < first+100; i++ {
			c.Writes = append(c.Writes, gate.Write{Operation: gate.OpCreate, Path: fmt.Sprint("todo/", i), Content: fmt.Append(nil, "todo/", i)})
		}
		_, err := producer.Commit(ctx, c)
		testkit.OK(t, err)
	}
	all := make([]worker, workers)
	for i := range all {
		js := testkit.Connect(t, url)
		g, err := gate.New(js, gate.Config{})
		testkit.OK(t, err)
		all[i] = worker{g, js.Conn()}
	}
	var taken sync.Map
	errs := together(16, func(i int) error {
		for g := all[i%workers]; ; {
			task, err := g.Take(ctx, "todo/", gate.TakeOptions{})
			if errors.Is(err, gate.ErrNotFound) {
				return nil
			}
			if _, twice := taken.LoadOrStore(task.Path, true); err != nil || twice || string(task.Content) != task.Path {
				return errors.Join(err, fmt.Errorf("%q has %q, or was taken twice", task.Path, task.Content))
			}
			if _, err := g.Delete(ctx, task.Path, gate.Options{Reservation: task.Token}); err != nil {
				return err
			}
		}
	})
	testkit.OK(t, errors.Join(errs...))
	if left, err := producer.List(ctx, "todo/", "", 0); err != nil || len(left.Documents) > 0 {
		t.Fatalf("%d tasks are left, %v", len(left.Documents), err)
	}
	for _, w := range all {
		sent += float64(w.conn.Stats().OutMsgs) / float64(tasks)
	}
	return sent
}

func TestEachTaskIsTakenOnceAtABoundedCost(t *testing.T) {
	t.Parallel()
	if sent := shareOut(t, 100, 4); sent > 25 {
		t.Errorf("each task cost %.1f messages", sent)
	}
}

func BenchmarkShareOut(b *testing.B) {
	for _, size := range []struct{ tasks, workers int }{{100, 1}, {100, 4}, {100, 16}, {10_000, 4}} {
		b.Run(fmt.Sprintf("%d tasks on %d workers", size.tasks, size.workers), func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(shareOut(b, size.tasks, size.workers), "msgs/task")
			}
		})
	}
}

func TestAHoldOutlastsProgressAndEndsWithTheTask(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	c, ctx := check{t}, t.Context()
	c.create(a, "todo/b", "{}")
	c.create(a, "todo/a", "")
	c.create(a, "todos", "")
	task := c.take(a, gate.TakeOptions{Agent: "ann"}, "todo/b", 1)
	mine := gate.Options{Reservation: task.Token}
	c.ok(b.MergePatch(ctx, task.Path, []byte(`{"done":1}`), mine))
	c.ok(a.MergePatch(ctx, task.Path, []byte(`{"done":2}`), mine))
	c.refused(gate.NoBase)(a.Put(ctx, task.Path, nil, mine))
	c.refused(gate.Reserved)(b.Append(ctx, task.Path, []byte(" "), gate.Options{}))
	listing, err := b.List(ctx, "todo/", "", 0)
	testkit.OK(t, err)
	if free, held := listing.Documents[0], listing.Documents[1]; free.Held != nil || held.Held == nil || held.Held.Agent != "ann" || !held.Held.Expires.Equal(task.Expires) {
		t.Errorf("the listing is %+v", listing.Documents)
	}

	other := c.take(b, gate.TakeOptions{}, "todo/a", 1)
	c.noTask(a)
	c.ok(b.Move(ctx, task.Path, "todo/c", mine))
	c.ok(a.Delete(ctx, other.Path, gate.Options{Reservation: other.Token}))
	c.create(a, "todo/a", "")
	c.take(b, gate.TakeOptions{}, "todo/c", 1)
	c.take(b, gate.TakeOptions{}, "todo/a", 1)
	c.create(a, "todo/b", "")
	c.refused(gate.ReservationLost)(a.Delete(ctx, "todo/b", mine))

	_, err = a.Reserve(ctx, "todo/b", "", 0)
	testkit.OK(t, err)
	c.noTask(b)
	if _, err := a.Take(ctx, "", gate.TakeOptions{}); !errors.Is(err, gate.ErrInvalid) {
		t.Errorf("a take without a prefix got %v", err)
	}
}

func TestARetryGetsTheSameTask(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{})
	c, keyed := check{t}, gate.TakeOptions{Agent: "ann", IdempotencyKey: "k"}
	c.create(a, "todo/a", "A")
	c.create(a, "todo/b", "B")
	first := c.take(a, keyed, "todo/a", 1)
	retry := func(g *gate.Gate) {
		if again := c.take(g, keyed, "todo/a", 1); again.Token != first.Token || !again.Replayed || string(again.Content) != "A" {
			t.Errorf("the retry got %+v", again)
		}
	}
	retry(a)
	retry(b)
	c.take(a, gate.TakeOptions{Agent: "bob", IdempotencyKey: "k"}, "todo/b", 1)
	retry(b) // Now no other task is free.
	testkit.OK(t, a.Release(t.Context(), first.Path, first.Token))
	_, err := b.Take(t.Context(), "todo/", keyed)
	c.refused(gate.ReservationLost)(gate.Result{}, err)
	c.take(b, gate.TakeOptions{}, "todo/a", 2)
}

func TestAnExpiredHoldIsFencedAndComesLast(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start func() worker) {
		c, ctx, a, b := check{t}, t.Context(), start().Gate, start().Gate
		brief := gate.TakeOptions{TTL: time.Second}
		c.create(a, "todo/poison", "")
		first := c.take(a, brief, "todo/poison", 1)
		_, err := b.Renew(ctx, first.Path, first.Token, 2*time.Second)
		testkit.OK(t, err)
		time.Sleep(1500 * time.Millisecond)
		c.noTask(b)
		time.Sleep(time.Second)
		c.refused(gate.ReservationLost)(a.Delete(ctx, first.Path, gate.Options{Reservation: first.Token}))

		c.create(a, "todo/sound", "")
		restarted := start().Gate
		c.take(restarted, gate.TakeOptions{}, "todo/sound", 1)
		c.take(restarted, brief, "todo/poison", 2)
		c.refused(gate.ReservationLost)(a.Append(ctx, first.Path, []byte("x"), gate.Options{Reservation: first.Token}))
	})
}

func TestAFreedTaskWakesWaiters(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start func() worker) {
		c, ctx, a, b := check{t}, t.Context(), start().Gate, start().Gate
		patient := gate.TakeOptions{TTL: 2 * time.Second, Wait: time.Minute}
		takes := func(want time.Duration, wait func()) {
			t.Helper()
			began := time.Now()
			wait()
			if took := time.Since(began); took < want || took > want+300*time.Millisecond {
				t.Errorf("it woke after %v, want %v", took, want)
			}
		}
		var task gate.Task
		var through uint64
		wait := func() {
			listing, err := b.Wait(ctx, gate.Query{Prefix: "todo/", Since: through})
			if err != nil || len(listing.Documents) != 1 || listing.Documents[0].Held != nil {
				t.Fatalf("got %+v, %v", listing, err)
			}
			through = listing.Through
		}
		releaseSoon := func(task gate.Task) {
			time.AfterFunc(time.Second, func() { testkit.OK(t, a.Release(ctx, task.Path, task.Token)) })
		}
		time.AfterFunc(time.Second, func() { c.create(a, "todo/a", "") })
		takes(time.Second, func() { c.take(b, patient, "todo/a", 1) })
		takes(2*time.Second, func() { task = c.take(b, patient, "todo/a", 2) })
		releaseSoon(task)
		takes(time.Second, func() { c.take(b, patient, "todo/a", 3) })
		takes(2*time.Second, wait)
		releaseSoon(c.take(a, patient, "todo/a", 4))
		takes(time.Second, wait)

		// A caller that hangs up takes nothing.
		task = c.take(a, patient, "todo/a", 5)
		gone, hangUp := context.WithCancel(ctx)
		time.AfterFunc(time.Second/2, hangUp)
		releaseSoon(task)
		if _, err := b.Take(gone, "todo/", patient); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		time.Sleep(time.Second)
		c.take(a, gate.TakeOptions{}, "todo/a", 6)
	})
}

func TestHiddenDocumentsAreNoTasks(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start func() worker) {
		c, g := check{t}, start().Gate
		for _, path := range []string{"todo/.gitkeep", "todo/.old/a", "todo/sub/.a.md.unsent.turngate", "todo/a.md"} {
			c.create(g, path, "")
		}
		c.take(g, gate.TakeOptions{}, "todo/a.md", 1)
		c.noTask(g)
		if task, err := g.Take(t.Context(), "todo/.old/", gate.TakeOptions{}); err != nil || task.Path != "todo/.old/a" {
			t.Fatalf("got %q, %v; want the task in the hidden folder that the prefix names", task.Path, err)
		}
	})
}
