package gate_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
)

// clock stands still until the test moves it.
type clock struct{ elapsed atomic.Int64 }

func (c *clock) now() time.Time       { return time.Unix(1_800_000_000, c.elapsed.Load()) }
func (c *clock) pass(d time.Duration) { c.elapsed.Add(int64(d)) }

func awaitWaiters(t *testing.T, g *gate.Gate, path string, n int) {
	t.Helper()
	testkit.Eventually(t, "an agent to join the queue", func() bool {
		_, err := g.Append(t.Context(), path, []byte("intruder"), gate.Options{})
		return errors.Is(err, gate.ErrReserved) && strings.Contains(err.Error(), fmt.Sprintf("with %d waiting", n))
	})
}

func TestReservationsAreFirstComeFirstServed(t *testing.T) {
	t.Parallel()
	a, b := twoGates(t, gate.Config{Now: new(clock).now})
	c, ctx := check{t}, t.Context()
	version := c.create(a, "plan", "")
	first, err := a.Reserve(ctx, "plan", "first", 0)
	testkit.OK(t, err)
	impatient, leave := context.WithCancel(ctx)
	defer leave()
	done := make(chan error)
	for i, ctx := range []context.Context{ctx, ctx, impatient, ctx, ctx} {
		go func() {
			g := []*gate.Gate{a, b}[i%2]
			held, err := g.Reserve(ctx, "plan", fmt.Sprint(i), 0)
			if err == nil {
				_, err = g.Append(ctx, "plan", fmt.Append(nil, i), gate.Options{Reservation: held.Token})
			}
			done <- err
		}()
		awaitWaiters(t, a, "plan", i+1)
	}
	leave()
	if err := testkit.Receive(t, done); !errors.Is(err, gate.ErrReserved) || !errors.Is(err, context.Canceled) {
		t.Errorf("the one that left got %v", err)
	}
	if doc, err := b.Get(ctx, "plan"); doc.Version != version || err != nil {
		t.Errorf("reservations moved the version to %d (%v)", doc.Version, err)
	}
	testkit.OK(t, b.Release(ctx, "plan", first.Token))
	for range 4 {
		testkit.OK(t, testkit.Receive(t, done))
	}
	c.ok(a.Append(ctx, "plan", []byte("free"), gate.Options{}))
	c.holds(a, "plan", "0134free")
}

func TestAReservationExpiresAndIsFenced(t *testing.T) {
	t.Parallel()
	var clock clock
	a, b := twoGates(t, gate.Config{Now: clock.now})
	c, ctx := check{t}, t.Context()
	base := c.create(a, "plan", "")
	slow, err := a.Reserve(ctx, "plan", "slow", time.Minute)
	testkit.OK(t, err)
	clock.pass(50 * time.Second)
	_, err = b.Renew(ctx, "plan", slow.Token, time.Minute)
	testkit.OK(t, err)
	clock.pass(50 * time.Second)
	if r := c.refused(gate.Reserved)(b.Put(ctx, "plan", nil, gate.Options{Base: base})); r.Holder != "slow" || !r.Until.Equal(clock.now().Add(10*time.Second)) {
		t.Errorf("got %#v", r)
	}
	c.refused(gate.NoBase)(a.Put(ctx, "plan", nil, gate.Options{Reservation: slow.Token}))

	granted := make(chan gate.Reservation)
	go func() {
		next, _ := b.Reserve(ctx, "plan", "next", 0)
		granted <- next
	}()
	awaitWaiters(t, a, "plan", 1)
	clock.pass(10 * time.Second)
	next := testkit.Receive(t, granted)
	c.refused(gate.ReservationLost)(a.Put(ctx, "plan", []byte("late"), gate.Options{Base: base, Reservation: slow.Token}))
	if _, err := a.Renew(ctx, "plan", slow.Token, 0); !errors.Is(err, gate.ErrReserved) {
		t.Errorf("a late renewal: %v", err)
	}
	testkit.OK(t, a.Release(ctx, "plan", slow.Token))
	write := gate.Options{Base: base, Reservation: next.Token, IdempotencyKey: "k"}
	c.ok(a.Put(ctx, "plan", []byte("tidy"), write))
	c.ok(b.Put(ctx, "plan", []byte("tidy"), write))
	c.refused(gate.ReservationLost)(a.Append(ctx, "plan", []byte("again"), gate.Options{Reservation: next.Token}))
}

// The first waiter's worker has its clock stopped, so it never takes its turn.
func TestAWaiterThatHasGoneIsSkipped(t *testing.T) {
	t.Parallel()
	var stopped, running clock
	url := startStore(t)
	frozen, g := connect(t, url, gate.Config{Now: stopped.now}), connect(t, url, gate.Config{Now: running.now})
	check{t}.create(g, "plan", "")
	_, err := g.Reserve(t.Context(), "plan", "holder", time.Minute)
	testkit.OK(t, err)
	granted := make(chan error, 2)
	for i, waiter := range []*gate.Gate{frozen, g} {
		go func() {
			_, err := waiter.Reserve(t.Context(), "plan", "", 0)
			granted <- err
		}()
		awaitWaiters(t, g, "plan", i+1)
	}
	running.pass(time.Minute + 4*time.Second)
	testkit.OK(t, testkit.Receive(t, granted))
}
