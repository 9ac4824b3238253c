//go:build unix

package bench

import (
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/follow"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
)

// report measures the CPU of a read, as the mean of 200.
func (s *subject) report(unit string, read func(n int) error) {
	const reads = 200
	heapMB() // So that the garbage of the set-up does not count.
	before := cpuTime()
	for n := range reads {
		testkit.OK(s.b, read(n))
	}
	s.b.ReportMetric(float64((cpuTime()-before).Microseconds())/reads, "µs/"+unit)
}

func errorOf[T any](_ T, err error) error { return err }

func BenchmarkReadsAfterTurns(b *testing.B) {
	for _, turns := range []int{300, 3000} {
		b.Run(strconv.Itoa(turns), func(b *testing.B) {
			s, ctx := start(b, 1, turns, pipeline.Config{Quiet: new(5 * time.Millisecond)}), b.Context()
			s.ReplyBytes = 1000
			s.play(turns)
			s.report("timeline", func(int) error { return errorOf(s.Admin().Timeline(ctx, "c0", admin.Page{})) })
			s.report("unknown-edit", func(int) error {
				if _, err := s.Producer().Edit(ctx, "c0", "unknown", "x"); !errors.Is(err, ingest.ErrNotFound) {
					return fmt.Errorf("the edit got %w", err)
				}
				return nil
			})
			log := journal.Log{JetStream: testkit.Connect(b, s.NATSURL()), Namespace: names.Default}
			s.report("oldest-page", func(int) error { return errorOf(s.Admin().Timeline(ctx, "c0", admin.Page{Before: 101})) })
			var outcomes []uint64
			var newest string
			testkit.OK(b, log.WalkLast(ctx, "c0", 0, 500, func(entry journal.Entry) {
				if _, ends := entry.Body.(journal.Outcome); ends {
					outcomes = append(outcomes, entry.Seq)
				}
				if m, isMessage := entry.Body.(journal.Message); isMessage {
					newest = m.ID
				}
			}))
			s.report("regenerate", func(int) error { return errorOf(follow.StandingOf(ctx, log, "c0", newest)) })
			s.report("whole-log", func(int) error { return log.WalkAfter(ctx, "c0", 0, func(journal.Entry) {}) })
			s.report("cold-history", func(n int) error {
				return errorOf(ledger.Load(outcomes[n%len(outcomes)], ledger.Ending{}, func(seq uint64) (journal.Entry, error) {
					_, entry, err := log.Entry(ctx, seq)
					return entry, err
				}))
			})
		})
	}
}

// The document starts at 100 KB, so that its size hardly changes.
func BenchmarkReadsAfterVersions(b *testing.B) {
	for _, appends := range []int{500, 5000} {
		b.Run(strconv.Itoa(appends), func(b *testing.B) {
			s, ctx := start(b, 1, 1, pipeline.Config{}), b.Context()
			testkit.OK(b, errorOf(s.Gate().Create(ctx, "log", make([]byte, 100_000), gate.Options{})))
			for range appends {
				testkit.OK(b, errorOf(s.Gate().Append(ctx, "log", []byte("123456789\n"), gate.Options{})))
			}
			b.ReportMetric(diskMB(s.dir), "disk-MB")
			s.report("log", func(int) error { return errorOf(s.Gate().Log(ctx, "log", 0, 0)) })
			s.report("any-version", func(n int) error { return errorOf(s.Gate().GetVersion(ctx, "log", uint64(1+n*appends/200))) })
		})
	}
}

func BenchmarkReadsAmongDocuments(b *testing.B) {
	for _, documents := range []int{5000, 50_000} {
		b.Run(strconv.Itoa(documents), func(b *testing.B) {
			s, ctx := start(b, 1, 1, pipeline.Config{}), b.Context()
			for n := range documents {
				testkit.OK(b, errorOf(s.Gate().Create(ctx, fmt.Sprint("doc", n), []byte("x"), gate.Options{})))
			}
			before := cpuTime()
			testkit.OK(b, errorOf(s.Gate().List(ctx, "", "", 0)))
			b.ReportMetric(float64((cpuTime() - before).Microseconds()), "µs/first-list")
			s.report("write-and-list", func(n int) error {
				return errors.Join(errorOf(s.Gate().Create(ctx, fmt.Sprint("doc", n, "new"), nil, gate.Options{})), errorOf(s.Gate().List(ctx, "doc1", "", 0)))
			})
		})
	}
}
