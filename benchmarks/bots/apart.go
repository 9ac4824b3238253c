package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// mostDelay is the target for the slowest reply to a calm conversation.
	mostDelay = time.Second
	askEvery  = 100 * time.Millisecond
	flooders  = 32
)

// trouble is what befalls the first of two bots, beside a flood of new conversations.
type trouble struct {
	name     string
	flooders int
	asked    int // the bot whose replies are timed
	setup
}

func replacing(route string, with http.HandlerFunc) setup {
	return setup{routes: map[string]http.HandlerFunc{route: with}}
}

var troubles = []trouble{
	{"another: nothing", 0, 1, setup{}},
	{"another: a flood", flooders, 1, setup{}},
	{"another: a flood, and its model answers 503", flooders, 1, replacing("POST /bot0/agent", refuse)},
	{"another: a flood, and its model hangs", flooders, 1, replacing("POST /bot0/agent", hang)},
	{"another: a flood, and its receiver answers 503", flooders, 1, replacing("POST /bot0/webhook", refuse)},
	{"another: a flood, and its receiver hangs", flooders, 1, replacing("POST /bot0/webhook", hang)},
	// With a window, a flood is stored for seconds before any of its turns shows what it costs.
	{"the same: a flood whose replies get a 503", flooders, 0, setup{quiet: 2 * time.Second, refusesFlood: true}},
}

func refuse(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }

func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice a client that has gone.
	<-r.Context().Done()
}

func measureApart(ctx context.Context, s settings) (missed error) {
	fmt.Printf("\n%-48s %9s %10s %10s\n", "THE BOT IN TROUBLE", "MESSAGES", "MEDIAN MS", "LONGEST MS")
	for _, t := range troubles {
		if err := t.measure(ctx, s); err != nil {
			missed = errors.Join(missed, fmt.Errorf("%s: %w", t.name, err))
		}
	}
	return missed
}

// measure prints how long the replies to calm conversations take.
func (t trouble) measure(ctx context.Context, s settings) error {
	h, err := startHost(ctx, s, 2, t.setup)
	if err != nil {
		return err
	}
	defer h.close()
	lasting, cancel := context.WithTimeout(ctx, s.slice)
	defer cancel()
	flooded := make(chan int64, 1)
	go func() { flooded <- h.flood(lasting, botName(0), t.flooders) }()
	var waits []time.Duration
	for len(waits) == 0 || sleep(lasting, askEvery) == nil {
		took, err := h.ask(ctx, botName(t.asked), fmt.Sprint("person", len(waits)))
		if err != nil {
			return err
		}
		waits = append(waits, took)
	}
	slices.Sort(waits)
	median, longest := waits[len(waits)/2], waits[len(waits)-1]
	fmt.Printf("%-48s %9d %10d %10d\n", t.name, <-flooded, median.Milliseconds(), longest.Milliseconds())
	if longest >= mostDelay {
		return fmt.Errorf("a reply took over %v", mostDelay)
	}
	return nil
}

// flood starts conversations as fast as the bot takes them, until ctx ends. It returns how many were accepted.
func (h *host) flood(ctx context.Context, bot string, clients int) int64 {
	var sent, accepted atomic.Int64
	var sending sync.WaitGroup
	for range clients {
		sending.Go(func() {
			for ctx.Err() == nil {
				if h.send(ctx, bot, fmt.Sprint("flood", sent.Add(1))) == nil {
					accepted.Add(1)
				}
			}
		})
	}
	sending.Wait()
	return accepted.Load()
}
