package pipeline

import (
	"context"
	"fmt"
	"sync"
	"time"
	_ "time/tzdata" // A container may have no zone files.

	"github.com/turngate/turngate/internal/store"
	"github.com/turngate/turngate/internal/usage"
)

func (c Config) zone() (*time.Location, error) {
	if c.TimeZone == "" {
		return time.Local, nil
	}
	zone, err := time.LoadLocation(c.TimeZone)
	if err != nil {
		return nil, fmt.Errorf("%.40q is not a time zone; set it like Europe/Berlin or UTC", c.TimeZone)
	}
	return zone, nil
}

func (c Config) meter(s *store.Store) *usage.Meter {
	zone, _ := c.zone() // It has been validated.
	return usage.NewMeter(usage.Config{Log: s.Log(), Now: s.Now, Logger: c.Logger, DailyTokens: c.DailyTokens, Zone: zone})
}

// startMeter has the usage stored until stop is called. That outlasts ctx, since turns still end while the bot drains.
func (b *bot) startMeter(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { b.Meter.Run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}
