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
	// mostDelay is the target for the calm bot's slowest reply.
	mostDelay = time.Second
	askEvery  = 100 * time.Millisecond
	flooders  = 32
)

// trouble is what befalls the first of two bots, beside a flood of new conversations.
type trouble struct {
	name     string
	flooders int
	routes   map[string]http.HandlerFunc
}

var troubles = []trouble{
	{name: "nothing"},
	{"a flood", flooders, nil},
	{"a flood, and a model that answers 503", flooders, map[string]http.HandlerFunc{"POST /bot0/agent": refuse}},
	{"a flood, and a model that hangs", flooders, map[string]http.HandlerFunc{"POST /bot0/agent": hang}},
	{"a flood, and a receiver that answers 503", flooders, map[string]http.HandlerFunc{"POST /bot0/webhook": refuse}},
	{"a flood, and a receiver that hangs", flooders, map[string]http.HandlerFunc{"POST /bot0/webhook": hang}},
}

func refuse(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }

func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice a client that has gone.
	<-r.Context().Done()
}

func measureApart(ctx context.Context, s settings) (missed error) {
	fmt.Printf("\n%-42s %9s %10s %10s\n", "THE OTHER BOT HAS", "MESSAGES", "MEDIAN MS", "LONGEST MS")
	for _, t := range troubles {
		if err := t.measure(ctx, s); err != nil {
			missed = errors.Join(missed, fmt.Errorf("%s: %w", t.name, err))
		}
	}
	return missed
}

// measure prints how long the second bot's replies take.
func (t trouble) measure(ctx context.Context, s settings) error {
	h, err := startHost(ctx, s, 2, t.routes)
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
		took, err := h.ask(ctx, botName(1), fmt.Sprint("person", len(waits)))
		if err != nil {
			return err
		}
		waits = append(waits, took)
	}
	slices.Sort(waits)
	median, longest := waits[len(waits)/2], waits[len(waits)-1]
	fmt.Printf("%-42s %9d %10d %10d\n", t.name, <-flooded, median.Milliseconds(), longest.Milliseconds())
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
