package gate_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"sync"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/pipeline"
)

// Five agents add to one plan at once, and every part survives.
func ExampleGate_Update() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "agents")
	defer func() { _ = os.RemoveAll(dir) }()
	p, err := pipeline.Start(ctx, pipeline.Config{DataDir: dir})
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = p.Close() }()

	var agents sync.WaitGroup
	for i := range 5 {
		agents.Go(func() {
			_, err := p.Gate().Update(ctx, "plan.md", func(_ context.Context, plan gate.Document) (gate.Draft, error) {
				return gate.Draft{Content: fmt.Appendf(plan.Content, "part %d\n", i)}, nil
			})
			if err != nil {
				log.Panic(err)
			}
		})
	}
	agents.Wait()
	plan, _ := p.Gate().Get(ctx, "plan.md")
	fmt.Println(strings.Count(string(plan.Content), "part"))
	// Output: 5
}
