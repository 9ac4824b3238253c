package main

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// settleTime lets a server finish the work that it has put off. etcd commits to its database every 100 ms.
const settleTime = 120 * time.Millisecond

type result struct {
	successes int
	// rate is successes a second, and cpu is the server's microseconds for each.
	rate, cpu float64
}

// measure repeats each step on a goroutine of its own, for one slice of time. A refusal costs time and CPU, and is no success.
func measure(ctx context.Context, cpu func() (time.Duration, error), slice time.Duration, steps ...func(context.Context) error) (result, error) {
	before, err := cpu()
	if err != nil {
		return result{}, err
	}
	var successes atomic.Int64
	clients, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for _, step := range steps {
		clients.Go(func() error {
			for time.Since(began) < slice {
				if err := step(ctx); err == nil {
					successes.Add(1)
				} else if !errors.Is(err, errRefused) {
					return err
				}
			}
			return nil
		})
	}
	if err := clients.Wait(); err != nil {
		return result{}, err
	}
	took := time.Since(began)
	time.Sleep(settleTime)
	after, err := cpu()
	n := float64(successes.Load())
	return result{successes: int(n), rate: n / took.Seconds(), cpu: float64((after - before).Microseconds()) / n}, err
}

// alternate makes two measurements take turns, so that noise hits them alike, and returns the medians of each.
func alternate(rounds int, first, second func() (result, error)) (a, b result, _ error) {
	var results [2][]result
	for range rounds {
		for i, measure := range []func() (result, error){first, second} {
			r, err := measure()
			if err != nil {
				return a, b, err
			}
			results[i] = append(results[i], r)
		}
	}
	return medians(results[0]), medians(results[1]), nil
}

func medians(results []result) result {
	var rates, cpus []float64
	for _, r := range results {
		rates = append(rates, r.rate)
		cpus = append(cpus, r.cpu)
	}
	slices.Sort(rates)
	slices.Sort(cpus)
	return result{rate: rates[len(rates)/2], cpu: cpus[len(cpus)/2]}
}
