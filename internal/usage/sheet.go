package usage

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

const (
	oneDay = 24 * time.Hour
	// quarter is how finely counts are kept, since a day or an hour begins on a quarter of an hour in every zone.
	quarter = 15 * time.Minute
	// mostWriters bounds a sheet, however often workers restart.
	mostWriters = 256
)

// sheet is the stored counts of one day in UTC.
type sheet struct {
	Quarters map[int]Counts    `json:"quarters"` // from 0 to 95
	Writers  map[string]writer `json:"writers"`
}

// writer is a meter's latest write to a sheet.
type writer struct {
	Batch int       `json:"batch"`
	At    time.Time `json:"at"`
	Held  int       `json:"held,omitempty"` // the tokens set aside for its calls under way
}

// batch is what a meter adds to one quarter of an hour in one write. Its number tells whether a write that got no answer has landed.
type batch struct {
	Counts
	start  time.Time
	number int
}

// quarterOf returns which of its sheet's quarters has a time.
func quarterOf(at time.Time) int { return int(at.Sub(at.Truncate(oneDay)) / quarter) }

func (s sheet) add(b batch, id string, w writer) {
	sum := s.Quarters[quarterOf(b.start)]
	sum.add(b.Counts)
	s.Quarters[quarterOf(b.start)] = sum
	if _, known := s.Writers[id]; !known && len(s.Writers) >= mostWriters {
		byTime := func(a, b string) int { return s.Writers[a].At.Compare(s.Writers[b].At) }
		delete(s.Writers, slices.MinFunc(slices.Collect(maps.Keys(s.Writers)), byTime))
	}
	s.Writers[id] = w
}

func sheetName(day time.Time) names.Key { return names.Usage(names.Key(day.Format(time.DateOnly))) }

// readSheet returns the sheet that has a time in UTC, and its revision. One that is missing or unreadable is empty.
func readSheet(ctx context.Context, log journal.Log, at time.Time) (sheet, uint64, error) {
	stored, err := stream.AskLeader(ctx, log.JetStream, log.Namespace.ChatStream(), stream.Query{LastFor: log.Namespace.Note(sheetName(at))})
	if stream.IsNewer(stored.Header) {
		err = stream.ErrNewerFormat
	}
	s := stream.JSONOrZero[sheet](stored.Data)
	if s.Quarters == nil || s.Writers == nil {
		s = sheet{Quarters: map[int]Counts{}, Writers: map[string]writer{}}
	}
	return s, stored.Seq, err
}

// readSheets visits the sheets that have the times from one through another, each with the start of its day.
func readSheets(ctx context.Context, log journal.Log, from, through time.Time, visit func(day time.Time, s sheet)) error {
	for day := from.UTC().Truncate(oneDay); !day.After(through); day = day.Add(oneDay) {
		s, _, err := readSheet(ctx, log, day)
		if err != nil {
			return err
		}
		visit(day, s)
	}
	return nil
}

// addBatch adds a batch to its sheet, unless that has it already.
func addBatch(ctx context.Context, log journal.Log, b batch, id string, w writer) error {
	for range backoff.Conflict.Tries(ctx) {
		s, revision, err := readSheet(ctx, log, b.start)
		if err != nil || s.Writers[id].Batch >= b.number {
			return err
		}
		s.add(b, id, w)
		data, _ := json.Marshal(s) // No field can fail.
		_, err = log.SetNote(ctx, sheetName(b.start), data, revision)
		if err == nil && revision == 0 {
			_ = removeSheets(ctx, log, w.At.Add(-limits.UsageRetention)) // The next day's first write tries again.
		}
		if !errors.Is(err, stream.ErrRefused) {
			return err
		}
	}
	return ctx.Err()
}

// removeSheets removes those that were last written before a cutoff.
func removeSheets(ctx context.Context, log journal.Log, cutoff time.Time) error {
	chat := log.Namespace.ChatStream()
	for {
		oldest, err := stream.AskLeader(ctx, log.JetStream, chat, stream.Query{NextFor: log.Namespace.Note(names.Usage(names.Any))})
		if err != nil || oldest.Seq == 0 || !oldest.Time.Before(cutoff) {
			return err
		}
		if err := stream.Remove(ctx, log.JetStream, chat, []uint64{oldest.Seq}); err != nil {
			return err
		}
	}
}
