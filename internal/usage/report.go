package usage

import (
	"context"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
)

// Report is the usage of all workers, in total and by the hour.
type Report struct {
	// Since is the start of the first hour.
	Since time.Time `json:"since"`
	// Until is when the report was made.
	Until time.Time `json:"until"`
	Summary
	// Hours has every hour in UTC up to the current one, the oldest first. With Days, it has all of their hours, in Zone.
	Hours []Period `json:"hours"`
	// Days and Zone are set in a report on whole days. Its times have that zone's offset.
	Days []Period `json:"days,omitempty"`
	Zone string   `json:"zone,omitempty"`
	// WaitBoundsMS has the longest wait of each bucket of Waits, in milliseconds.
	WaitBoundsMS []int `json:"wait_bounds_ms"`
	// Today is set if a worker has answered, since only its settings say what the day and the budget are.
	Today *Today `json:"today,omitempty"`
}

// Period is the usage in the hour or the day from Start.
type Period struct {
	Start time.Time `json:"start"`
	Summary
}

// Summary is some counts, and what follows from them.
type Summary struct {
	Counts
	// These are right to about an eighth, and are 0 if no reply was delivered.
	MedianWaitMS int `json:"median_wait_ms"`
	P95WaitMS    int `json:"p95_wait_ms"`
}

func summaryOf(quarters []quarterCounts) Summary {
	all := noCounts()
	for _, q := range quarters {
		all.add(q.Counts)
	}
	return Summary{Counts: all, MedianWaitMS: all.Waits.quantile(0.5), P95WaitMS: all.Waits.quantile(0.95)}
}

// MostDays is how many whole days are kept.
const MostDays = int(limits.UsageRetention / oneDay)

// Read reports on the hours from the one that has since, as far as they are kept. It makes one request for each day.
func Read(ctx context.Context, log journal.Log, since, now time.Time) (Report, error) {
	if oldest := now.Add(-limits.UsageRetention); since.Before(oldest) {
		since = oldest
	}
	since = since.UTC().Truncate(time.Hour)
	all, err := readQuarters(ctx, log, since, now.Truncate(time.Hour).Add(time.Hour))
	if err != nil {
		return Report{}, err
	}
	return reportOn(all, since, now), nil
}

// Days reports on so many days of the meter's zone, of which today is the last.
// It stores what the meter has counted first, which asks nothing of NATS while the bot is idle.
func (m *Meter) Days(ctx context.Context, days int) (Report, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	_ = m.Store(ctx) // Otherwise the report only lacks this worker's last seconds, as it does the others'.
	now, zone := m.config.Now(), m.config.Zone
	since, until := dayOf(now, zone)
	for range days - 1 {
		since, _ = dayOf(since.Add(-quarter), zone)
	}
	all, err := readQuarters(ctx, m.config.Log, since, until)
	if err != nil {
		return Report{}, err
	}
	report := reportOn(all, since, now)
	report.Days = periodsOf(all, beginsDay)
	report.Zone = zoneName(now.In(zone))
	today := report.Days[len(report.Days)-1]
	report.Today = &Today{Since: today.Start, Until: until, Tokens: today.Tokens.Total(), Budget: m.config.DailyTokens}
	return report, nil
}

// zoneName goes by the abbreviation for the system's zone, whose name Go does not know.
func zoneName(at time.Time) string {
	if at.Location() == time.Local {
		return at.Format("MST")
	}
	return at.Location().String()
}

// quarterCounts is the counts of the quarter of an hour from start.
type quarterCounts struct {
	Counts
	start time.Time
}

// readQuarters returns each quarter of an hour from since up to until, with its start in the zone of since.
func readQuarters(ctx context.Context, log journal.Log, since, until time.Time) (all []quarterCounts, err error) {
	next := since
	err = readSheets(ctx, log, since, until.Add(-quarter), func(day time.Time, s sheet) {
		for ; next.Before(until) && next.Before(day.Add(oneDay)); next = next.Add(quarter) {
			all = append(all, quarterCounts{Counts: s.Quarters[quarterOf(next)], start: next})
		}
	})
	return all, err
}

func reportOn(all []quarterCounts, since, now time.Time) Report {
	return Report{
		Since: since, Until: now.In(since.Location()), Summary: summaryOf(all),
		Hours: periodsOf(all, beginsHour), WaitBoundsMS: slices.Clone(waitBounds[:]),
	}
}

// periodsOf sums runs of quarters. begins says whether a quarter starts a new run, given the one before it.
func periodsOf(all []quarterCounts, begins func(before, at time.Time) bool) []Period {
	periods, first := []Period{}, 0
	for i, q := range all {
		if i+1 == len(all) || begins(q.start, all[i+1].start) {
			periods = append(periods, Period{Start: all[first].start, Summary: summaryOf(all[first : i+1])})
			first = i + 1
		}
	}
	return periods
}

func beginsDay(before, at time.Time) bool { return at.Day() != before.Day() }

// beginsHour also holds when the clocks go back, and the same hour begins again.
func beginsHour(before, at time.Time) bool {
	return at.Hour() != before.Hour() || at.Minute() < before.Minute()
}
