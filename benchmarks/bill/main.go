// Command bill measures what the input of a long conversation costs, beside the usual glue, which sends the
// last 40 lines and asks for no caching. The models are stand-ins that charge as OpenAI and Anthropic do.
//
//	go -C benchmarks run ./bill -turngate ../bin/turngate
//
// With -llama it counts the prompt tokens that a real llama-server evaluates instead. Start that with --metrics.
package main

import (
	"context"
	"errors"
	"flag"

	"github.com/turngate/turngate/benchmarks/internal/program"
)

type settings struct {
	turngate, llama string
	port            int
	seed            uint64
}

func main() {
	var s settings
	flag.StringVar(&s.turngate, "turngate", "../bin/turngate", "the turngate binary")
	flag.StringVar(&s.llama, "llama", "", "the `URL` of a llama-server, such as http://127.0.0.1:8081")
	flag.IntVar(&s.port, "port", 23680, "the first of two free ports on loopback")
	flag.Uint64Var(&s.seed, "seed", 1, "chooses the conversation")
	program.Main(func(ctx context.Context) error { return measure(ctx, s) })
}

func measure(ctx context.Context, s settings) error {
	if s.llama != "" {
		return measureLlama(ctx, s)
	}
	return errors.Join(
		measureBill(ctx, s, "openai", func() tariff { return &openAI{} }),
		measureBill(ctx, s, "anthropic", func() tariff { return anthropic{} }),
	)
}
