// Command glue gives turngate and the usual glue, BullMQ on Redis, the same loads, and compares what a turn costs them.
// It fails unless both answer every message once, in order, with the model's words. It needs Node and redis-server.
//
//	go -C benchmarks run ./glue -turngate ../bin/turngate
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/turngate/turngate/benchmarks/internal/program"
)

type settings struct {
	turngate, nats, loads string
	port, rounds          int
}

func main() {
	var s settings
	flag.StringVar(&s.turngate, "turngate", "../bin/turngate", "the turngate binary")
	flag.StringVar(&s.nats, "nats", "", "a nats-server binary; by default, the version that turngate embeds is built")
	flag.StringVar(&s.loads, "loads", "short,long,stream", "which loads to run")
	flag.IntVar(&s.port, "port", 23680, "the first of three free ports on loopback")
	flag.IntVar(&s.rounds, "rounds", 3, "how often each system gets each load")
	program.Main(func(ctx context.Context) error { return run(ctx, s) })
}

func run(ctx context.Context, s settings) error {
	if s.rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	chosen := strings.Split(s.loads, ",")
	for _, name := range chosen {
		if _, known := loads[name]; !known {
			return fmt.Errorf("there is no load %q; choose from short, long and stream", name)
		}
	}
	if err := prepare(ctx, "npm", "ci", "--prefix", bullMQFolder, "--ignore-scripts", "--no-audit", "--no-fund"); err != nil {
		return err
	}
	if s.nats == "" {
		dir, err := os.MkdirTemp("", "turngate-glue-")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		s.nats = filepath.Join(dir, "nats-server")
		if err := prepare(ctx, "go", "-C", "..", "build", "-o", s.nats, "github.com/nats-io/nats-server/v2"); err != nil {
			return err
		}
	}
	for _, name := range chosen {
		if err := compare(ctx, s, name); err != nil {
			return err
		}
	}
	return nil
}

func prepare(ctx context.Context, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}

// compare runs the systems alternately, so that a noisy machine affects both.
func compare(ctx context.Context, s settings, name string) error {
	var ratios []float64
	for range s.rounds {
		var costs [2]cost
		for i, sys := range []system{turngate, bullMQ} {
			c, err := measure(ctx, s, sys, loads[name])
			if err != nil {
				return fmt.Errorf("%s, with the %s load: %w", sys.name, name, err)
			}
			fmt.Printf("%-6s  %-8s  %v\n", name, sys.name, c)
			costs[i] = c
		}
		ratios = append(ratios, float64(costs[1].cpu)/float64(costs[0].cpu))
	}
	slices.Sort(ratios)
	fmt.Printf("%-6s  BullMQ's CPU over turngate's: %.2f, the median of %.2f\n\n", name, ratios[(len(ratios)-1)/2], ratios)
	return nil
}
