package gate_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
)

var page = bytes.Repeat([]byte("a line of a plan, some 32 bytes\n"), 32)

// stopwatch sums the times of steps that take turns, so that noise hits them alike.
type stopwatch map[string]time.Duration

func (s stopwatch) time(b *testing.B, name string, step func() error) {
	began := time.Now()
	testkit.OK(b, step())
	s[name] += time.Since(began)
}

func (s stopwatch) report(b *testing.B, over, under, unit string) {
	b.ReportMetric(float64(s[over])/float64(s[under]), unit)
}

func put(b *testing.B, g *gate.Gate, path string, version *uint64) func() error {
	return func() error {
		result, err := g.Put(b.Context(), path, page, gate.Options{Base: *version})
		*version = result.Version
		return err
	}
}

// BenchmarkWrite compares gated writes with bare publishes. In the "elsewhere"
// case two workers alternate, so that neither knows the document's last entry.
func BenchmarkWrite(b *testing.B) {
	url := startStore(b)
	js, gates := testkit.Connect(b, url), []*gate.Gate{connect(b, url, gate.Config{}), connect(b, url, gate.Config{})}
	_, err := js.CreateStream(b.Context(), jetstream.StreamConfig{Name: "BARE"})
	testkit.OK(b, err)
	here, elsewhere, watch := check{b}.create(gates[0], "here", ""), check{b}.create(gates[1], "elsewhere", ""), stopwatch{}
	for i := 0; b.Loop(); i++ {
		watch.time(b, "bare", func() error { _, err := js.Publish(b.Context(), "BARE", page); return err })
		watch.time(b, "here", put(b, gates[0], "here", &here))
		watch.time(b, "elsewhere", put(b, gates[i%2], "elsewhere", &elsewhere))
	}
	watch.report(b, "bare", "here", "of-bare-rate")
	watch.report(b, "bare", "elsewhere", "of-bare-rate-elsewhere")
}

// BenchmarkScale compares a store with one of ten times the documents, and with one of ten times the versions.
func BenchmarkScale(b *testing.B) {
	type store struct {
		gate     *gate.Gate
		versions []uint64
	}
	fill := func(documents, versions int) store {
		s := store{gate: connect(b, startStore(b), gate.Config{}), versions: make([]uint64, documents)}
		for i := range documents {
			s.versions[i] = check{b}.create(s.gate, fmt.Sprint(i), string(page))
		}
		for i := range documents * (versions - 1) {
			testkit.OK(b, put(b, s.gate, fmt.Sprint(i%documents), &s.versions[i%documents])())
		}
		return s
	}
	stores, watch := map[string]store{"base": fill(1000, 10), "documents": fill(10_000, 10), "versions": fill(1000, 100)}, stopwatch{}
	for i := 0; b.Loop(); i++ {
		for name, s := range stores {
			n := i * 7919 % len(s.versions)
			watch.time(b, name+" read", func() error { _, err := s.gate.Get(b.Context(), fmt.Sprint(n)); return err })
			watch.time(b, name+" write", put(b, s.gate, fmt.Sprint(n), &s.versions[n]))
		}
	}
	for _, what := range []string{"documents", "versions"} {
		watch.report(b, what+" read", "base read", "read-cost-10x-"+what)
		watch.report(b, what+" write", "base write", "write-cost-10x-"+what)
	}
}
