// Command bots measures many bots in one process with its embedded server: what they cost while they are idle,
// and how long replies take beside a flood or an outage. It fails if a figure misses its target.
//
//	go -C benchmarks run ./bots -turngate ../bin/turngate
package main

import (
	"context"
	"errors"
	"flag"
	"time"

	"github.com/turngate/turngate/benchmarks/internal/program"
)

type settings struct {
	turngate          string
	port, bots, turns int
	slice             time.Duration
}

func main() {
	var s settings
	flag.StringVar(&s.turngate, "turngate", "../bin/turngate", "the turngate binary")
	flag.IntVar(&s.port, "port", 23660, "the first of two free ports on loopback")
	flag.IntVar(&s.bots, "bots", 100, "how many bots are idle; 0 leaves that measurement out")
	flag.IntVar(&s.turns, "turns", 20, "how many turns each of them has between the two measurements")
	flag.DurationVar(&s.slice, "slice", 15*time.Second, "the length of one measurement")
	program.Main(func(ctx context.Context) error { return errors.Join(measureIdle(ctx, s), measureApart(ctx, s)) })
}

// sleep returns early, with the cause, if ctx ends.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
