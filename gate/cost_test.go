package gate_test

import (
	"crypto/rand"
	"testing"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
)

// BenchmarkCost counts allocations and messages to NATS for each kind of write, which a busy machine does not change.
// The allocations include the server's. With two gates that take turns, neither knows the document's last entry.
func BenchmarkCost(b *testing.B) {
	put := func(b *testing.B, g *gate.Gate, o gate.Options) uint64 {
		return check{b}.ok(g.Put(b.Context(), "plan", page, o)).Version
	}
	plain := func(b *testing.B, g *gate.Gate, base uint64) uint64 { return put(b, g, gate.Options{Base: base}) }
	for _, c := range []struct {
		name  string
		gates int
		write func(b *testing.B, g *gate.Gate, base uint64) (version uint64)
	}{
		{"put", 1, plain},
		{"elsewhere", 2, plain},
		{"keyed", 1, func(b *testing.B, g *gate.Gate, base uint64) uint64 {
			return put(b, g, gate.Options{Base: base, IdempotencyKey: rand.Text()})
		}},
		{"refused", 1, func(b *testing.B, g *gate.Gate, _ uint64) uint64 {
			return check{b}.refused(gate.Exists)(g.Create(b.Context(), "plan", page, gate.Options{})).Version
		}},
		{"commit", 1, func(b *testing.B, g *gate.Gate, base uint64) uint64 {
			results, err := g.Commit(b.Context(), gate.Commit{
				Writes:    []gate.Write{{Operation: gate.OpPut, Path: "plan", Content: page, Options: gate.Options{Base: base}}},
				DependsOn: []gate.Dependency{{Path: "absent"}},
			})
			testkit.OK(b, err)
			return results[0].Version
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			js := testkit.Connect(b, startStore(b))
			gates := make([]*gate.Gate, c.gates)
			for i := range gates {
				g, err := gate.New(js, gate.Config{})
				testkit.OK(b, err)
				gates[i] = g
			}
			version := check{b}.create(gates[0], "plan", "")
			before := js.Conn().Stats().OutMsgs
			b.ReportAllocs()
			for i := 1; b.Loop(); i++ {
				version = c.write(b, gates[i%len(gates)], version)
			}
			b.ReportMetric(float64(js.Conn().Stats().OutMsgs-before)/float64(b.N), "messages/op")
		})
	}
}
