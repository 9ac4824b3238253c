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
	Summary
	// Hours has every hour in UTC up to the current one, the oldest first.
	Hours []Hour `json:"hours"`
	// WaitBoundsMS has the longest wait of each bucket of Waits, in milliseconds.
	WaitBoundsMS []int `json:"wait_bounds_ms"`
	// Today is set if a worker has answered, since only its settings say what the day and the budget are.
	Today *Today `json:"today,omitempty"`
}

// Hour is the usage in the hour from Start.
type Hour struct {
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

func summaryOf(counts Counts) Summary {
	all := noCounts()
	all.add(counts)
	return Summary{Counts: all, MedianWaitMS: all.Waits.quantile(0.5), P95WaitMS: all.Waits.quantile(0.95)}
}

// Read reports on the hours from the one that has since, as far as they are kept. It makes one request for each day.
func Read(ctx context.Context, log journal.Log, since, now time.Time) (Report, error) {
	if oldest := now.Add(-limits.UsageRetention); since.Before(oldest) {
		since = oldest
	}
	report := Report{Since: since.UTC().Truncate(time.Hour), Hours: []Hour{}, WaitBoundsMS: slices.Clone(waitBounds[:])}
	var total Counts
	err := readSheets(ctx, log, since, now, func(day time.Time, s sheet) {
		for start := day; start.Before(day.Add(oneDay)) && !start.After(now); start = start.Add(time.Hour) {
			if !start.Before(report.Since) {
				counts := s.Hours[start.Hour()].Counts
				report.Hours = append(report.Hours, Hour{Start: start, Summary: summaryOf(counts)})
				total.add(counts)
			}
		}
	})
	if err != nil {
		return Report{}, err
	}
	report.Summary = summaryOf(total)
	return report, nil
}
