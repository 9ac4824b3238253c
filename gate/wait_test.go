package gate_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/store/embedded"
	"github.com/turngate/turngate/internal/testkit"
)

// worker is a gate with a connection of its own. Closing that kills it, as far as others can tell.
type worker struct {
	*gate.Gate
	conn *nats.Conn
}

// onFakeClock runs a test with a real NATS server and a fake clock. Such a test must not be parallel,
// because nats.go pools timers, and those of a fake clock work nowhere else. Two collections empty the pool.
func onFakeClock(t *testing.T, test func(t *testing.T, start func() worker)) {
	emptyPools := func() { runtime.GC(); runtime.GC() }
	emptyPools()
	defer emptyPools()
	synctest.Test(t, func(t *testing.T) {
		server, err := embedded.Start(embedded.Config{Dir: t.TempDir(), Sync: time.Hour}, slog.New(slog.DiscardHandler))
		testkit.OK(t, err)
		t.Cleanup(func() {
			testkit.OK(t, server.Close())
			time.Sleep(time.Hour) // The server's last timers must fire before the clock stops.
		})
		_, err = testkit.Connect(t, "", server.ClientOptions()...).CreateStream(t.Context(), jetstream.StreamConfig{
			Name: "TURNGATE_DOCS", Subjects: []string{"turngate.doc.>", "turngate.refusal.>"}, AllowDirect: true,
		})
		testkit.OK(t, err)
		test(t, func() worker {
			js := testkit.Connect(t, "", server.ClientOptions()...)
			g, err := gate.New(js, gate.Config{})
			testkit.OK(t, err)
			return worker{g, js.Conn()}
		})
	})
}

// join queues an agent that appends its name to the plan when its turn comes.
func (w worker) join(ctx context.Context, agent string) <-chan error {
	done := make(chan error, 1)
	go func() {
		held, err := w.Reserve(ctx, "plan", agent, 0)
		if err == nil {
			_, err = w.Append(ctx, "plan", []byte(agent), gate.Options{Reservation: held.Token})
		}
		done <- err
	}()
	time.Sleep(time.Millisecond)
	return done
}

func (w worker) hold(t *testing.T, ttl time.Duration) (token string) {
	held, err := w.Reserve(t.Context(), "plan", "holder", ttl)
	testkit.OK(t, err)
	return held.Token
}

func TestWaitingReadsNoContentAndSharesItsReads(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start func() worker) {
		const size = 500_000
		c, a, b := check{t}, start(), start()
		c.create(a.Gate, "plan", strings.Repeat("x", size))
		token := a.hold(t, 0)
		c.refused(gate.Reserved)(b.Append(t.Context(), "plan", []byte("x"), gate.Options{}))
		if read := b.conn.Stats().InBytes; read > 10_000 {
			t.Errorf("a write that was kept out read %d bytes", read)
		}

		ctx, leave := context.WithCancel(t.Context())
		first := a.join(ctx, "first")
		var rest []<-chan error
		for range 99 {
			rest = append(rest, b.join(ctx, ""))
		}
		before := b.conn.Stats()
		time.Sleep(10 * time.Second)
		if sent := b.conn.Stats().OutMsgs - before.OutMsgs; sent > 11 {
			t.Errorf("idle waiters sent %d requests in 10 s", sent)
		}
		if read := b.conn.Stats().InBytes - before.InBytes; read > size/2 {
			t.Errorf("idle waiters read %d bytes in 10 s", read)
		}
		leave()
		for _, done := range append(rest, first) {
			if err := <-done; !errors.Is(err, gate.ErrReserved) {
				t.Errorf("a waiter that left got %v", err)
			}
		}
		if b.conn.NumSubscriptions() > 1 { // That one is for answers.
			t.Error("a watch has outlived its waiters")
		}
		testkit.OK(t, a.Release(t.Context(), "plan", token))
	})
}

func TestATurnIsHandedOverAtOnceAndOthersReceiveNoVersion(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start func() worker) {
		c, a, b, last := check{t}, start(), start(), start()
		c.create(a.Gate, "plan", strings.Repeat("x", 100_000))
		token := a.hold(t, 0)
		for _, w := range []worker{b, a, b, a} {
			w.join(t.Context(), "x")
		}
		done := last.join(t.Context(), "x")
		released := time.Now()
		testkit.OK(t, a.Release(t.Context(), "plan", token))
		testkit.OK(t, <-done)
		if took := time.Since(released); took > 100*time.Millisecond {
			t.Errorf("five turns took %v", took)
		}
		if read := last.conn.Stats().InBytes; read > 200_000 {
			t.Errorf("the last waiter read %d bytes, which is more than the version that it changed", read)
		}
	})
}

func TestDeadWaitersGoTogetherAndTheLiveKeepTheirOrder(t *testing.T) {
	for _, end := range []string{"released", "expired"} {
		onFakeClock(t, func(t *testing.T, start func() worker) {
			c, live, dead := check{t}, []worker{start(), start()}, []worker{start(), start(), start()}
			c.create(live[0].Gate, "plan", "")
			ended := time.Now().Add(10 * time.Second)
			token := live[0].hold(t, map[string]time.Duration{"expired": time.Until(ended)}[end])
			var last <-chan error
			for i := range 50 {
				dead[i%len(dead)].join(t.Context(), "dead")
				if i%10 == 9 {
					last = live[i/10%2].join(t.Context(), fmt.Sprint(i/10))
				}
			}
			for _, w := range dead {
				w.conn.Close()
			}
			time.Sleep(time.Until(ended))
			testkit.OK(t, live[0].Release(t.Context(), "plan", token))
			testkit.OK(t, <-last)
			c.ok(live[0].Append(t.Context(), "plan", []byte("free"), gate.Options{}))
			if blocked := time.Since(ended); blocked > 4*time.Second {
				t.Errorf("once the reservation had %s, writes were blocked for %v", end, blocked)
			}
			c.holds(live[1].Gate, "plan", "01234free")
		})
	}
}

func TestQueuesOfFormats1And2Open(t *testing.T) {
	for _, waiting := range []string{
		`{"id":"a"},{"id":"b"}`,
		`{"id":"a","presence":"confirmed"},{"id":"b","presence":"unconfirmed"}`,
	} {
		onFakeClock(t, func(t *testing.T, start func() worker) {
			w, began := start(), time.Now()
			state := fmt.Sprintf(`{"queue":{"holder":{"id":"h"},"until":%q,"waiting":[%s]}}`, began.Add(time.Minute).Format(time.RFC3339Nano), waiting)
			_, err := w.conn.RequestMsg(&nats.Msg{Subject: "turngate.doc.plan", Header: nats.Header{"Turngate-State": {state}}}, time.Second)
			testkit.OK(t, err)
			if q, err := w.Queue(t.Context(), "plan"); err != nil || q.Holder.ID != "h" || len(q.Waiting) != 2 {
				t.Fatalf("got %+v, %v", q, err)
			}
			w.hold(t, 0)
			if waited := time.Since(began).Round(time.Second); waited != time.Minute+3*time.Second {
				t.Errorf("the third waiter got its turn after %v, want the holder's minute and one roll call", waited)
			}
		})
	}
}

func TestAnOperatorSeesTheQueueAndBreaksAReservation(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start func() worker) {
		c, ctx, a, operator := check{t}, t.Context(), start(), start()
		c.create(a.Gate, "plan", "")
		expires := time.Now().Add(time.Minute)
		token := a.hold(t, time.Minute)
		a.join(ctx, "1")
		last := a.join(ctx, "2")
		q, err := operator.Queue(ctx, "plan")
		if err != nil || q.Holder.Agent != "holder" || !q.Expires.Equal(expires) || len(q.Waiting) != 2 || q.Waiting[0].Agent != "1" {
			t.Fatalf("got %+v, %v", q, err)
		}
		c.refused(gate.ReservationLost)(a.Append(ctx, "plan", []byte("x"), gate.Options{Reservation: q.Holder.ID}))
		breaks := func(id string, want gate.Ticket) {
			t.Helper()
			if got, err := operator.Break(ctx, "plan", id); got != want || err != nil {
				t.Errorf("breaking %q gave %+v, %v; want %+v", id, got, err, want)
			}
		}
		breaks(q.Waiting[0].ID, gate.Ticket{})
		breaks(q.Holder.ID, q.Holder)
		testkit.OK(t, <-last)
		c.refused(gate.ReservationLost)(a.Append(ctx, "plan", []byte("late"), gate.Options{Reservation: token}))
		c.holds(a.Gate, "plan", "12")
		breaks("", gate.Ticket{})

		a.hold(t, 0)
		breaks(q.Holder.ID, gate.Ticket{})
		q, err = operator.Queue(ctx, "plan")
		testkit.OK(t, err)
		breaks("", q.Holder)
	})
}

func TestAPurgeEndsTheReservationAndWaitersAskAgain(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start func() worker) {
		c, a := check{t}, start()
		c.create(a.Gate, "plan", "old")
		token := a.hold(t, 0)
		done := a.join(t.Context(), "waiter")
		testkit.OK(t, start().Purge(t.Context(), "plan"))
		c.refused(gate.Missing)(gate.Result{}, testkit.Receive(t, done))
		c.refused(gate.ReservationLost)(a.Create(t.Context(), "plan", nil, gate.Options{Reservation: token}))
	})
}
