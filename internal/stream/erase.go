package stream

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"
)

// erasePasses bounds how often Erase starts again for entries that were stored while it ran.
const erasePasses = 3

// Erase overwrites and removes every entry whose subject matches the filter, the oldest
// first. A purge would leave the bytes on disk. NATS rewrites a block for each entry,
// so this takes time in proportion to their number. After an error, call it again.
func Erase(ctx context.Context, js jetstream.JetStream, name, filter string) error {
	from := uint64(1)
	for range erasePasses {
		last, err := AskLeader(ctx, js, name, Query{LastFor: filter})
		if err != nil || last.Seq == 0 {
			return err
		}
		if err := EraseRange(ctx, js, name, filter, from, last.Seq); err != nil {
			return err
		}
		from = last.Seq + 1
	}
	return nil
}

// EraseRange is [Erase] for the entries from one sequence through another. It leaves later ones alone.
func EraseRange(ctx context.Context, js jetstream.JetStream, name, filter string, from, through uint64) error {
	for from <= through {
		next, err := AskLeader(ctx, js, name, Query{Seq: from, NextFor: filter})
		if err != nil || next.Seq == 0 || next.Seq > through {
			return err
		}
		if err := removeOne(ctx, js, name, next.Seq, true); err != nil {
			return err
		}
		from = next.Seq + 1
	}
	return nil
}
