package admin

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/ledger"
	"github.com/turngate/turngate/internal/names"
)

// Retry runs a failed turn again, on its messages as they now read, or sends a
// failed delivery again under the same id. Each failure is retried once; if it
// fails again, that is a new failure.
func (a *Admin) Retry(ctx context.Context, conversation string, seq uint64) error {
	key, err := keyOf(conversation)
	if err != nil {
		return err
	}
	subject := a.ns.Failure(key, strconv.FormatUint(seq, 10))
	listed, err := journal.AskLeader(ctx, a.js.Conn(), a.ns.FailureStream(), journal.Query{LastFor: subject})
	if err != nil {
		return unavailable(err)
	}
	if listed.Seq == 0 {
		return fmt.Errorf("%w: %q has no failure at %d, or it was retried already; list the failures", ErrNotFound, conversation, seq)
	}
	found := ledger.Inquest{Seq: seq}
	if err := a.log.Walk(ctx, key, found.Apply); err != nil {
		return unavailable(err)
	}
	remedy, err := found.Remedy(time.Now())
	if err != nil {
		return fmt.Errorf("%w: %w", ErrBusy, err)
	}
	if err := a.apply(ctx, key, remedy); err != nil {
		return err
	}
	return unavailable(a.purge(ctx, a.ns.FailureStream(), subject))
}

func (a *Admin) apply(ctx context.Context, key names.Key, remedy ledger.Remedy) error {
	for _, in := range remedy.Reopen {
		if err := a.log.Reopen(ctx, key, in.Message, in.Seq, in.At); err != nil {
			return unavailable(err)
		}
	}
	if remedy.Resend == nil {
		return nil
	}
	_, err := a.log.Append(ctx, key, *remedy.Resend, remedy.After)
	if errors.Is(err, journal.ErrRefused) {
		return fmt.Errorf("%w: %w", ErrBusy, ledger.ErrInTurn)
	}
	return unavailable(err)
}
