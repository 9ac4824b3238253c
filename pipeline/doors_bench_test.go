//go:build unix

package pipeline_test

import (
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/turngate/turngate/pipeline"
)

// BenchmarkDoors runs turns of one message, one at a time, over real sockets. Its figures include the embedded server,
// the caller and the stand-ins. A channel keeps to its service's rate, so go by the CPU and not by the time.
func BenchmarkDoors(b *testing.B) {
	const sentence = "A table for **four** at eight.  "
	for _, d := range append(slices.Clone(doors), withEffects) {
		b.Run(d.name+"/small", func(b *testing.B) { timeDoor(b, d, "hi", "ok") })
		b.Run(d.name+"/large", func(b *testing.B) { timeDoor(b, d, strings.Repeat(sentence, 1000), strings.Repeat(sentence, 100)) })
	}
}

func timeDoor(b *testing.B, d door, text, reply string) {
	v := newVisitor(b, func() string { return reply })
	outside := httptest.NewServer(v)
	b.Cleanup(outside.Close)
	config := pipeline.Config{HTTPAddr: "127.0.0.1:0"}
	if d.name == withEffects.name {
		config.Model = writingModel(v.answer)
	}
	v.open(config, outside.URL)
	v.client, v.url = outside.Client(), v.bot.URL()

	person := 1
	v.turn(d, person, text) // This opens the connections.
	b.ReportAllocs()
	cpu, sent := processCPU(), v.bot.Sent()
	for b.Loop() {
		person++
		v.turn(d, person, text)
	}
	b.ReportMetric(float64((processCPU()-cpu).Microseconds())/float64(b.N), "cpu-µs/op")
	b.ReportMetric(float64(v.bot.Sent()-sent)/float64(b.N), "to-NATS/op")
}

func processCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It cannot fail for this process.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
