package admin

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/stream"
)

// Retries is the result of [Admin.RetryAll].
type Retries struct {
	Retried int `json:"retried"`
	// Skipped is how many are still listed. Reasons describes up to 100 of them.
	Skipped int    `json:"skipped"`
	Reasons []Skip `json:"reasons"`
	// Hurried is how many replies were waiting for their next attempt, and are sent now.
	Hurried int `json:"hurried"`
}

// Skip is a failure that was not retried.
type Skip struct {
	Conversation string `json:"conversation"`
	Seq          uint64 `json:"seq"`
	Why          string `json:"why"`
}

// RetryAll is [Admin.Retry] for every failure since a time, which may be zero, and then [Admin.Deliver] for every
// reply since then that is retrying. It skips a turn that was claimed, since its side effects may have happened,
// and a reply that a pause set aside, since a person may have answered instead. After an error, call it again for the rest.
func (a *Admin) RetryAll(ctx context.Context, since time.Time) (Retries, error) {
	byConversation := map[string][]Failure{}
	err := stream.Scan(ctx, a.js, a.ns.FailureStream(), jetstream.ConsumerConfig{}, eachFailure(func(_ uint64, f Failure) error {
		if !f.At.Before(since) {
			byConversation[f.Conversation] = append(byConversation[f.Conversation], f)
		}
		return nil
	}))
	if err != nil {
		return Retries{}, unavailable(err)
	}
	report := retryReport{Retries: Retries{Reasons: []Skip{}}}
	err = inParallel(ctx, slices.Collect(maps.Values(byConversation)), func(ctx context.Context, failures *[]Failure) error {
		return a.retryInOrder(ctx, *failures, &report)
	})
	if err == nil {
		report.Hurried, err = a.deliverAll(ctx, since)
	}
	return report.Retries, err
}

// retryInOrder retries one conversation's failures. Deliveries go first, since they need it to be idle.
func (a *Admin) retryInOrder(ctx context.Context, failures []Failure, report *retryReport) error {
	slices.SortFunc(failures, func(f, g Failure) int { return cmp.Or(cmp.Compare(f.Stage, g.Stage), cmp.Compare(f.Seq, g.Seq)) })
	var err error
	for _, f := range failures {
		// Once a delivery has waited in vain, the next one would too.
		if f.Stage != string(journal.DeliveryStage) || !errors.Is(err, errSettling) {
			err = a.retry(ctx, f.Conversation, f.Seq, false)
		}
		if errors.Is(err, ErrUnavailable) {
			return err
		}
		report.add(f, err)
	}
	return nil
}

type retryReport struct {
	mu sync.Mutex
	Retries
}

func (r *retryReport) add(f Failure, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err == nil:
		r.Retried++
	case errors.Is(err, ErrNotFound): // Someone else has retried or dismissed it meanwhile.
	default:
		r.Skipped++
		if len(r.Reasons) < limits.DefaultPage {
			r.Reasons = append(r.Reasons, Skip{Conversation: f.Conversation, Seq: f.Seq, Why: err.Error()})
		}
	}
}

// deliverAll is [Admin.Deliver] for every reply since a time that waits for another attempt. It returns how many there were.
func (a *Admin) deliverAll(ctx context.Context, since time.Time) (int, error) {
	index, err := a.log.AllRetrying(ctx)
	if err != nil {
		return 0, unavailable(err)
	}
	var sent atomic.Int64
	err = inParallel(ctx, slices.Collect(maps.Values(index)), func(ctx context.Context, r *journal.Retrying) error {
		receipt, err := a.failedAttempt(ctx, *r)
		if err != nil || !receipt.Retrying() {
			return err
		}
		_, reply, err := a.log.Entry(ctx, receipt.Reply)
		if err != nil || reply.At.Before(since) {
			return err
		}
		if _, err = intake.Direct(a.log).Control(ctx, r.Key.Conversation(), journal.Control{Kind: journal.Deliver}); err == nil {
			sent.Add(1)
		}
		return err
	})
	return int(sent.Load()), unavailable(err)
}
