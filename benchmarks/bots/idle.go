package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

// The targets are for 100 bots.
const (
	mostCPU    = 5.0 // percent of a core
	mostMemory = 300 << 20
)

// settleTime lets the bots come to rest, and the process give back the memory that their work took.
const settleTime = 20 * time.Second

func measureIdle(ctx context.Context, s settings) error {
	if s.bots <= 0 {
		return nil
	}
	began := time.Now()
	h, err := startHost(ctx, s, s.bots, setup{})
	if err != nil {
		return err
	}
	defer h.close()
	fmt.Printf("%d new bots were ready in %.1f s.\n", s.bots, time.Since(began).Seconds())
	missed := h.idleCost(ctx, "Idle from the start", s.slice)

	group, asking := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i := range s.bots {
		group.Go(func() (err error) {
			for turn := 0; turn < s.turns && err == nil; turn++ {
				_, err = h.ask(asking, botName(i), fmt.Sprint("person", turn%5))
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	missed = errors.Join(missed, h.idleCost(ctx, fmt.Sprintf("Idle after %d turns each", s.turns), s.slice))
	took, err := h.ask(ctx, botName(0), "late")
	fmt.Printf("A bot at rest replied in %d ms.\n", took.Milliseconds())
	return errors.Join(missed, err)
}

// idleCost prints what the host takes, and fails if that is over a target.
func (h *host) idleCost(ctx context.Context, title string, slice time.Duration) error {
	if err := sleep(ctx, settleTime); err != nil {
		return err
	}
	before, beforeErr := h.CPU()
	slept := sleep(ctx, slice)
	after, afterErr := h.CPU()
	memory, memoryErr := h.Memory()
	if err := errors.Join(beforeErr, slept, afterErr, memoryErr); err != nil {
		return err
	}
	percent := 100 * float64(after-before) / float64(slice)
	fmt.Printf("%s: %.1f%% of a core, %d MiB.\n", title, percent, memory>>20)
	if percent > mostCPU || memory > mostMemory {
		return fmt.Errorf("%s: over %.0f%% of a core or %d MiB", title, mostCPU, mostMemory>>20)
	}
	return nil
}
