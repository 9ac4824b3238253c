package usage

import (
	"testing"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/testkit"
)

func TestDaysAreCutAtTheZonesMidnight(t *testing.T) {
	for _, c := range []struct {
		zone, midnight string
		hours          int
	}{
		{"Asia/Kolkata", "2026-05-02T00:00:00+05:30", 24},
		{"Asia/Kathmandu", "2026-05-02T00:00:00+05:45", 24},
		{"Europe/Berlin", "2026-03-29T00:00:00+01:00", 23},
		{"Europe/Berlin", "2026-10-25T00:00:00+02:00", 25},
		{"America/Havana", "2025-03-09T01:00:00-04:00", 23},
		{"Australia/Lord_Howe", "2026-04-05T00:00:00+11:00", 25}, // One of them is half an hour.
	} {
		t.Run(c.zone, func(t *testing.T) {
			r := newRig(t, c.midnight)
			m := r.meter(1000, c.zone)
			r.now = r.now.Add(-time.Second)
			m.Ended(journal.Outcome{Result: journal.Replied, Answers: []string{"a", "b", "c"}})
			m.Charge(t.Context(), Hold{}, &chat.Usage{Input: 3}, true)
			r.now = r.now.Add(time.Second)
			m.Ended(journal.Outcome{Result: journal.Replied})
			m.Ended(journal.Outcome{Result: journal.Replied, Answers: []string{"d", "e"}})
			m.Charge(t.Context(), Hold{}, &chat.Usage{Input: 5}, true)
			r.now = r.now.Add(20 * time.Hour)

			got, err := m.Days(t.Context(), 7)
			testkit.OK(t, err)
			if len(got.Days) != 7 || len(got.Hours) != 6*24+c.hours || got.Turns != 3 || got.Zone != c.zone {
				t.Fatalf("got %d days, %d hours and %d turns in %s", len(got.Days), len(got.Hours), got.Turns, got.Zone)
			}
			yesterday, today := got.Days[5], got.Days[6]
			if yesterday.Turns != 1 || yesterday.Joined != 2 || today.Turns != 2 || today.Joined != 1 || today.Start.Format(time.RFC3339) != c.midnight {
				t.Errorf("yesterday is %+v, and today %+v", yesterday, today)
			}
			if first := got.Hours[6*24]; first.Turns != 2 || !first.Start.Equal(today.Start) {
				t.Errorf("today's first hour is %+v", first)
			}
			if budget, err := m.Today(t.Context()); err != nil || budget.Tokens != 5 || budget != *got.Today {
				t.Errorf("the budget's day is %+v, and the report's %+v; %v", budget, got.Today, err)
			}
		})
	}
}

func TestADaysPercentilesComeFromAllOfItsWaits(t *testing.T) {
	r := newRig(t, "2026-05-01T03:00:00Z")
	m := r.meter(0, "UTC")
	m.Waited(time.Hour)
	r.now = r.now.Add(time.Hour)
	for range 99 {
		m.Waited(time.Second)
	}
	got, err := m.Days(t.Context(), 1)
	testkit.OK(t, err)
	if day := got.Days[0]; day.MedianWaitMS != 897 || day.P95WaitMS != 897 {
		t.Errorf("the median is %d and the 95th percentile %d", day.MedianWaitMS, day.P95WaitMS)
	}
}
