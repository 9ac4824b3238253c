package pipeline

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/store/loss"
	"github.com/turngate/turngate/internal/stream"
)

// usageReaders is how many bots' usage is read at once.
const usageReaders = 8

// botsWithUsage adds each running bot's usage to the list. It only reads notes, so an idle bot stays at rest.
func (h *Host) botsWithUsage(ctx context.Context, days int) []api.BotStatus {
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	all := h.Bots()
	var readers errgroup.Group
	readers.SetLimit(usageReaders)
	for i := range all {
		status := &all[i]
		running, err := h.Bot(status.Name)
		if err != nil {
			continue // Its status says why.
		}
		readers.Go(func() error {
			if status.Usage, err = running.bot.recentUsage(ctx, days); err != nil {
				status.Error = cmp.Or(status.Error, "its usage could not be read: "+err.Error())
			}
			return nil
		})
	}
	_ = readers.Wait() // No reader fails.
	return all
}

func (b *bot) recentUsage(ctx context.Context, days int) (*api.BotUsage, error) {
	report, err := b.Meter.Days(ctx, days)
	if err != nil {
		return nil, err
	}
	// These are a part of the bot's status. The whole would take three times as many requests.
	losses, lossesErr := loss.Recent(ctx, b.Log)
	queue, queueErr := b.Log.Queue(ctx)
	failures, failuresErr := stream.State(ctx, b.Log.JetStream, b.Log.Namespace.FailureStream())
	held, parked, retryingErr := b.Log.CountRetrying(ctx)
	if err := cmp.Or(lossesErr, queueErr, failuresErr, retryingErr); err != nil {
		return nil, err
	}
	return &api.BotUsage{
		UsageSummary: report.Summary, Today: *report.Today,
		Losses: len(losses), Waiting: uint64(len(queue)), Failures: failures.Msgs, Retrying: held + parked,
	}, nil
}
