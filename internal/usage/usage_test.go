package usage

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/testkit"
)

// rig has a real chat stream, and a clock that the test sets.
type rig struct {
	t   *testing.T
	log journal.Log
	now time.Time
}

func newRig(t *testing.T, now string) *rig {
	t.Parallel()
	log := journal.Log{JetStream: testkit.Connect(t, testkit.Server(t)), Namespace: names.Default}
	_, err := log.JetStream.CreateStream(t.Context(), jetstream.StreamConfig{Name: log.Namespace.ChatStream(), Subjects: []string{log.Namespace.Chat(names.All)}})
	testkit.OK(t, err)
	return &rig{t: t, log: log, now: timeOf(t, now)}
}

func timeOf(t *testing.T, text string) time.Time {
	at, err := time.Parse(time.RFC3339, text)
	testkit.OK(t, err)
	return at
}

func zoneOf(t *testing.T, name string) *time.Location {
	zone, err := time.LoadLocation(name)
	testkit.OK(t, err)
	return zone
}

func (r *rig) meter(budget int, zone string) *Meter {
	return NewMeter(Config{Log: r.log, Now: func() time.Time { return r.now }, Logger: slog.New(slog.DiscardHandler), DailyTokens: budget, Zone: zoneOf(r.t, zone)})
}

// call makes one of so many tokens, if the budget admits it.
func (r *rig) call(m *Meter, tokens int) error {
	hold, err := m.Admit(r.t.Context(), 1)
	if err == nil {
		m.Charge(r.t.Context(), hold, &chat.Usage{Input: tokens}, true)
	}
	return err
}

func (r *rig) report(ago time.Duration) Report {
	report, err := Read(r.t.Context(), r.log, r.now.Add(-ago), r.now)
	testkit.OK(r.t, err)
	return report
}

func TestADayFollowsItsZone(t *testing.T) {
	for _, c := range []struct{ zone, now, since, until string }{
		{"Asia/Kathmandu", "2026-05-01T18:14:59Z", "2026-04-30T18:15:00Z", "2026-05-01T18:15:00Z"},
		{"Europe/Berlin", "2026-10-25T12:00:00Z", "2026-10-24T22:00:00Z", "2026-10-25T23:00:00Z"},
		{"America/Havana", "2025-03-09T12:00:00Z", "2025-03-09T05:00:00Z", "2025-03-10T04:00:00Z"},      // It has no midnight.
		{"America/Havana", "2025-11-02T12:00:00Z", "2025-11-02T04:00:00Z", "2025-11-03T05:00:00Z"},      // It has two.
		{"Australia/Lord_Howe", "2025-10-05T01:00:00Z", "2025-10-04T13:30:00Z", "2025-10-05T13:00:00Z"}, // The clocks move by half an hour.
	} {
		since, until := dayOf(timeOf(t, c.now), zoneOf(t, c.zone))
		if !since.Equal(timeOf(t, c.since)) || !until.Equal(timeOf(t, c.until)) {
			t.Errorf("%+v: got %v to %v", c, since.UTC(), until.UTC())
		}
	}
}

func TestABudgetOutlastsAKillAndEndsWithItsDay(t *testing.T) {
	r := newRig(t, "2026-05-01T23:50:00Z")
	testkit.OK(t, r.call(r.meter(1000, "Asia/Kolkata"), 600)) // No meter here is ever stopped in good order.
	r.now = timeOf(t, "2026-05-02T18:29:59Z")
	testkit.OK(t, r.call(r.meter(1000, "Asia/Kolkata"), 600))
	m := r.meter(1000, "Asia/Kolkata")
	if err := r.call(m, 1); !errors.Is(err, ErrSpent) {
		t.Fatalf("past the budget, got %v", err)
	}
	r.now = r.now.Add(time.Second)
	testkit.OK(t, r.call(m, 5))
	if today, err := m.Today(t.Context()); err != nil || today.Tokens != 5 {
		t.Errorf("the new day is %+v, %v", today, err)
	}
}

func TestCallsUnderWayCountOnEveryWorkerUntilTheirsIsDead(t *testing.T) {
	r := newRig(t, "2026-05-01T12:00:00Z")
	killed, other := r.meter(1000, "UTC"), r.meter(1000, "UTC")
	_, err := killed.Admit(t.Context(), 1)
	testkit.OK(t, err)
	if err := r.call(other, 1); !errors.Is(err, ErrHeld) {
		t.Fatalf("beside a call under way, got %v", err)
	}
	r.now = r.now.Add(holdLasts)
	testkit.OK(t, r.call(other, 1))
}

func TestWorkersOvershootWithinTheBoundAndWriteRarely(t *testing.T) {
	const budget, size, workers = 1_000_000, 100, 3
	r := newRig(t, "2026-05-01T12:00:00Z")
	var used atomic.Int64
	var callers sync.WaitGroup
	for range workers {
		m := r.meter(budget, "UTC")
		for range 8 {
			callers.Go(func() {
				for r.call(m, size) == nil {
					used.Add(size)
				}
			})
		}
	}
	callers.Wait()
	if over := used.Load() - budget; over > workers*(budget/budgetSteps+size) || over < -workers*8*(firstMargin+1) {
		t.Errorf("they used %d of %d", used.Load(), budget)
	}
	if state, err := stream.State(t.Context(), r.log.JetStream, r.log.Namespace.ChatStream()); err != nil || state.LastSeq > 4*budgetSteps || state.Msgs != 1 {
		t.Errorf("10,000 calls made %d writes and left %d entries; %v", state.LastSeq, state.Msgs, err)
	}
}

// deaf stores what it is given, and loses the answer.
type deaf struct{ jetstream.JetStream }

func (d deaf) PublishMsg(ctx context.Context, msg *nats.Msg, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	_, _ = d.JetStream.PublishMsg(ctx, msg, options...)
	return nil, nats.ErrTimeout
}

func TestAWriteWhoseAnswerIsLostCountsOnce(t *testing.T) {
	r := newRig(t, "2026-05-01T12:00:00Z")
	unsure, other := r.meter(0, "UTC"), r.meter(0, "UTC")
	unsure.config.Log.JetStream = deaf{r.log.JetStream}
	unsure.Ended(journal.Outcome{Result: journal.Replied})
	if unsure.Store(t.Context()) == nil {
		t.Fatal("the write was answered")
	}
	other.Ended(journal.Outcome{Result: journal.Silent})
	testkit.OK(t, other.Store(t.Context()))
	testkit.OK(t, unsure.Store(t.Context()))
	if got := r.report(time.Hour); got.Turns != 2 || got.Outcomes["replied"] != 1 {
		t.Errorf("got %+v", got.Counts)
	}
}

func TestAReportHasEachHourAndTheirTotal(t *testing.T) {
	r := newRig(t, "2026-05-01T23:30:00Z")
	m := r.meter(0, "UTC")
	m.Ended(journal.Outcome{Result: journal.Replied, Answers: []string{"a", "b"}, Effects: journal.Applied{Pause: true}})
	m.Ended(journal.Outcome{Result: journal.Replied, Speaker: chat.Staff})
	r.now = r.now.Add(2 * time.Hour)
	for i := range 100 {
		m.Waited(time.Duration(i+1) * 100 * time.Millisecond)
	}
	testkit.OK(t, m.Store(t.Context()))
	got := r.report(2 * time.Hour)
	if len(got.Hours) != 3 || got.Hours[0].Turns != 1 || got.Hours[1].Turns != 0 || got.Turns != 1 || got.Messages != 2 || got.Handovers != 1 {
		t.Errorf("got %+v", got)
	}
	if last := got.Hours[2]; last.MedianWaitMS < 5000*7/8 || last.MedianWaitMS > 5000*9/8 || got.P95WaitMS < 9500*7/8 || got.P95WaitMS > 9500*9/8 {
		t.Errorf("the median is %d and the 95th percentile %d", last.MedianWaitMS, got.P95WaitMS)
	}
	if got := r.report(time.Hour); got.Turns != 0 {
		t.Errorf("the last hour has %d turns", got.Turns)
	}
}

func TestANewDayRemovesTheSheetsThatAreTooOld(t *testing.T) {
	r := newRig(t, time.Now().Format(time.RFC3339))
	m := r.meter(0, "UTC")
	for range 2 {
		m.Waited(time.Second)
		testkit.OK(t, m.Store(t.Context()))
		r.now = r.now.Add(limits.UsageRetention + oneDay)
	}
	if _, revision, err := readSheet(t.Context(), r.log, r.now.Add(-2*(limits.UsageRetention+oneDay)).UTC()); err != nil || revision != 0 {
		t.Errorf("the first sheet is at %d; %v", revision, err)
	}
}
