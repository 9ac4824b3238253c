package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/turngate/turngate/benchmarks/internal/web"
)

// The turns that are counted are those in which a history of 40 lines would slide.
const firstCounted, lastCounted = 22, 60

func measureLlama(ctx context.Context, s settings) error {
	b, err := startBot(ctx, s, "TURNGATE_MODEL_KIND=openai", "TURNGATE_MODEL_URL="+s.llama+"/v1",
		"TURNGATE_MODEL_MAX_TOKENS=12", "TURNGATE_SYSTEM_PROMPT=You help gardeners.")
	if err != nil {
		return err
	}
	defer b.close()
	plants := []string{"beans", "roses", "tomatoes", "apples", "carrots", "tulips", "onions"}
	var before float64
	for turn := 1; turn <= lastCounted; turn++ {
		if turn == firstCounted {
			if before, err = evaluatedTokens(ctx, s.llama); err != nil {
				return err
			}
		}
		if err := b.ask(ctx, fmt.Sprintf("How do I grow %s in bed %d?", plants[turn%len(plants)], turn)); err != nil {
			return err
		}
	}
	after, err := evaluatedTokens(ctx, s.llama)
	if err != nil {
		return err
	}
	fmt.Printf("llama.cpp evaluated %.0f prompt tokens for a turn, as the mean of turns %d to %d\n",
		(after-before)/(lastCounted-firstCounted+1), firstCounted, lastCounted)
	return nil
}

// evaluatedTokens returns the server's own count, which leaves out what it has read from its cache.
func evaluatedTokens(ctx context.Context, url string) (count float64, _ error) {
	metrics, err := web.Get(ctx, url+"/metrics")
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(metrics, "\nllamacpp:prompt_tokens_total ")
	if _, err := fmt.Sscan(value, &count); err != nil {
		return 0, fmt.Errorf("read the server's count of prompt tokens: %w", err)
	}
	return count, nil
}
