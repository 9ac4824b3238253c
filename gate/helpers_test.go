package gate_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

func TestMain(m *testing.M) {
	testkit.Overlap(4)
	m.Run()
}

func startStore(t testing.TB) (url string) { return pipelinetest.Start(t, pipeline.Config{}).NATSURL() }

// twoGates share their documents and nothing else, like two workers.
func twoGates(t testing.TB, config gate.Config) (a, b *gate.Gate) {
	url := startStore(t)
	return connect(t, url, config), connect(t, url, config)
}

func connect(t testing.TB, url string, config gate.Config) *gate.Gate {
	g, err := gate.New(testkit.Connect(t, url), config)
	testkit.OK(t, err)
	return g
}

// check asserts on what a write returns.
type check struct{ testing.TB }

func (c check) ok(result gate.Result, err error) gate.Result {
	c.Helper()
	testkit.OK(c, err)
	return result
}

func (c check) refused(reason gate.Reason) func(gate.Result, error) gate.Refusal {
	return func(_ gate.Result, err error) gate.Refusal {
		c.Helper()
		refusal, ok := errors.AsType[*gate.Refusal](err)
		if !ok || refusal.Reason != reason || refusal.Cause == "" || refusal.Next == "" {
			c.Fatalf("got %v, want a refusal as %s", err, reason)
		}
		return *refusal
	}
}

func (c check) create(g *gate.Gate, path, content string) uint64 {
	c.Helper()
	return c.ok(g.Create(c.Context(), path, []byte(content), gate.Options{Agent: "creator"})).Version
}

func (c check) holds(g *gate.Gate, path, want string) {
	c.Helper()
	if doc, err := g.Get(c.Context(), path); err != nil || string(doc.Content) != want {
		c.Fatalf("%s holds %.200q, %v; want %.200q", path, doc.Content, err, want)
	}
}

// together runs n agents at once, and returns their errors.
func together(n int, agent func(i int) error) []error {
	errs := make([]error, n)
	var agents sync.WaitGroup
	for i := range n {
		agents.Go(func() { errs[i] = agent(i) })
	}
	agents.Wait()
	return errs
}

func successes(errs []error) (n int) {
	for _, err := range errs {
		if err == nil {
			n++
		}
	}
	return n
}
