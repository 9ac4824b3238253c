//go:build unix

package bench

import (
	"cmp"
	"io/fs"
	"log/slog"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
)

// Each of these is one measurement, with the store in the process: run them with -benchtime 1x.

type subject struct {
	*Run
	*pipeline.Pipeline
	b    *testing.B
	dir  string
	turn int
}

func start(b *testing.B, conversations, turns int, config pipeline.Config) *subject {
	s := &subject{Run: New(Load{Conversations: conversations, Turns: turns, Burst: 3, Producers: 64, Quiet: 50 * time.Millisecond}), b: b, dir: b.TempDir()}
	config.Model, config.Receiver, config.Quiet, config.MaxRate = s.Run, s.Run, cmp.Or(config.Quiet, &s.Quiet), -1
	config.DataDir, config.NATSAddr, config.Sync, config.Logger = s.dir, "127.0.0.1:0", "10s", slog.New(slog.DiscardHandler)
	var err error
	s.Pipeline, err = pipeline.Start(b.Context(), config)
	testkit.OK(b, err)
	b.Cleanup(func() { testkit.OK(b, s.Close()) })
	return s
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// play gives each conversation some turns, and returns the CPU for one, in microseconds.
func (s *subject) play(turns int) float64 {
	before := cpuTime()
	for range turns {
		testkit.OK(s.b, s.round(s.b.Context(), []Sender{s.Send}, s.turn))
		s.turn++
	}
	s.settle()
	return float64((cpuTime() - before).Microseconds()) / float64(turns*s.Conversations)
}

func (s *subject) settle() {
	for {
		status, err := s.Admin().Status(s.b.Context())
		if err == nil && status.Backlog == 0 {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func heapMB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}

// The history is at its budget from the 10th turn on.
func BenchmarkAfterEarlierTurns(b *testing.B) {
	s := start(b, 100, 1030, pipeline.Config{})
	b.ReportMetric(s.play(3), "µs/turn-1-to-3")
	s.play(17)
	b.ReportMetric(s.play(30), "µs/turn-after-20")
	s.play(950)
	b.ReportMetric(s.play(30), "µs/turn-after-1000")
}

func BenchmarkBehindOtherMessages(b *testing.B) {
	for _, others := range []int{0, 1_000_000} {
		b.Run(strconv.Itoa(others), func(b *testing.B) {
			s := start(b, 5000, 2, pipeline.Config{})
			s.play(1)
			conn := testkit.Connect(b, s.NATSURL()).Conn()
			for n := range others { // Typing needs no turn, and takes the same room in the log.
				msg := &nats.Msg{Subject: "turngate.chat.other" + strconv.Itoa(n%1000), Header: nats.Header{"Turngate-Kind": {"typing"}}, Data: []byte(`{"text":"I need a table for four, tonight"}`)}
				if testkit.OK(b, conn.PublishMsg(msg)); n%10_000 == 9999 {
					_, _ = conn.RequestMsg(msg, time.Minute) // Or the server would drop what it cannot queue.
				}
			}
			s.settle()
			time.Sleep(15 * time.Second) // NATS drops a block from its cache after ten.
			b.ReportMetric(s.play(1), "µs/turn")
		})
	}
}

func BenchmarkIdleConversations(b *testing.B) {
	s := start(b, 100_000, 1, pipeline.Config{})
	time.Sleep(time.Second)
	goroutines := runtime.NumGoroutine()
	s.play(1)
	time.Sleep(15 * time.Second)
	before := cpuTime()
	time.Sleep(10 * time.Second)
	b.ReportMetric(float64((cpuTime()-before).Milliseconds())/10, "idle-cpu-ms/s")
	b.ReportMetric(float64(runtime.NumGoroutine()-goroutines), "more-goroutines")
	b.ReportMetric(heapMB(), "heap-MB")
	chat, err := testkit.Connect(b, s.NATSURL()).Stream(b.Context(), "TURNGATE_CHAT")
	testkit.OK(b, err)
	b.ReportMetric(float64(chat.CachedInfo().State.Consumers), "consumers")
}

// BenchmarkSoak has 200 turns and 20 writes a second, for twelve times the retention period.
func BenchmarkSoak(b *testing.B) {
	const seconds, keep = 240, 20
	s := start(b, 200, seconds, pipeline.Config{Retention: new(keep * time.Second), DedupeWindow: keep * time.Second, DocsUngated: []string{"doc"}})
	pace := time.Tick(time.Second)
	for second := 1; second <= seconds; second++ {
		s.play(1)
		for n := range 20 {
			_, err := s.Gate().Put(b.Context(), "doc"+strconv.Itoa(n), make([]byte, 4<<10), gate.Options{})
			testkit.OK(b, err)
		}
		if <-pace; second%(2*keep) == 0 {
			b.Logf("after %3d s: %.0f MB on disk, %.0f MB of heap", second, diskMB(s.dir), heapMB())
		}
	}
}

func diskMB(dir string) (size float64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, _ error) error {
		if info != nil { // A block may have just gone.
			size += float64(info.Size()) / 1e6
		}
		return nil
	})
	return size
}
