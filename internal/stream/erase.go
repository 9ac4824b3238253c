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
		for from <= last.Seq {
			next, err := AskLeader(ctx, js, name, Query{Seq: from, NextFor: filter})
			if err != nil || next.Seq == 0 {
				return err
			}
			if err := removeOne(ctx, js, name, next.Seq, true); err != nil {
				return err
			}
			from = next.Seq + 1
		}
	}
	return nil
}
