// Package ops carries out the operations of package api on a bot's storage.
package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/journal/feed"
	"github.com/turngate/turngate/internal/usage"
)

// Backend is the bot that operations run on.
type Backend struct {
	Feed   feed.Feed
	Gate   *gate.Gate
	Admin  *admin.Admin
	Intake *intake.Intake
	Meter  *usage.Meter
	Claim  func(ctx context.Context, draft, note string) error
	// Stopping ends when the bot begins to stop.
	Stopping context.Context
}

// Waiting returns a context that ends after a time, or when the bot begins to stop, which a waiter would hold up.
func (b *Backend) Waiting(ctx context.Context, longest time.Duration) (context.Context, context.CancelFunc) {
	ctx, unlink := b.UntilStopping(ctx)
	ctx, cancel := context.WithTimeout(ctx, longest)
	return ctx, func() {
		cancel()
		unlink()
	}
}

// UntilStopping returns a context that ends when the bot begins to stop.
func (b *Backend) UntilStopping(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	unlink := context.AfterFunc(b.Stopping, cancel)
	return ctx, func() {
		unlink()
		cancel()
	}
}

// ErrStopping means that the bot has begun to stop.
var ErrStopping = errors.New("turngate is stopping; use another worker")

// Scope is what an operation runs with: the bot, and the defaults of the [api.Call].
type Scope struct {
	*Backend
	Agent string
	Wait  time.Duration
}

// DefaultWait is within the timeouts that clients usually have.
const DefaultWait = 30 * time.Second

// Duration reads an optional field or parameter such as "30s".
func Duration(name, value string, otherwise time.Duration) (time.Duration, error) {
	if value == "" {
		return otherwise, nil
	}
	d, err := time.ParseDuration(value)
	if err != nil || d < 0 {
		return 0, api.BadRequest("%s is %.40q; give a duration with its unit, such as 30s or 5m", name, value)
	}
	return d, nil
}

// Call is the [api.Caller] for this process.
func (b *Backend) Call(ctx context.Context, call api.Call) ([]byte, error) {
	i := slices.IndexFunc(operations, func(o operation) bool { return o.Group == call.Group && o.Name == call.Operation })
	if i < 0 {
		return nil, api.NewProblem(http.StatusNotFound, fmt.Sprintf("there is no operation %.40q; `nats micro info` lists them", call.Operation))
	}
	return operations[i].serve(ctx, Scope{Backend: b, Agent: call.Agent, Wait: cmp.Or(call.Wait, DefaultWait)}, call.Body)
}
