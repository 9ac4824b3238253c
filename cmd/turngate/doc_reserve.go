package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
)

func docReserve() *cobra.Command {
	cmd := &cobra.Command{
		Use: "reserve PATH", Short: "Wait your turn at a document, and print a token for the write", Args: cobra.ExactArgs(1),
		Example: `  token=$(turngate doc reserve plan.md --ttl 2m)
  turngate doc pull plan.md && ./tidy plan.md && turngate doc push plan.md --reservation "$token"`,
	}
	ttl := cmd.Flags().String("ttl", "5m", "how long to hold it")
	wait := cmd.Flags().String("wait", "1h", "how long to wait")
	return asClient(cmd, func(ctx context.Context, r remote) error {
		return call(ctx, r, api.Reserve, api.ReserveRequest{Target: r.target(), TTL: *ttl, Wait: *wait}, r.printReservation)
	})
}

func (r remote) printReservation(held gate.Reservation) error {
	r.note("%s is yours until %s", r.args[0], localTime(held.Expires))
	return r.print(held.Token + "\n")
}

func docRenew() *cobra.Command {
	cmd := &cobra.Command{Use: "renew PATH TOKEN", Short: "Extend a reservation", Args: cobra.ExactArgs(2)}
	ttl := cmd.Flags().String("ttl", "5m", "how long to hold it from now")
	return asClient(cmd, func(ctx context.Context, r remote) error {
		return call(ctx, r, api.Renew, api.RenewRequest{ReleaseRequest: r.reservation(), TTL: *ttl}, r.printReservation)
	})
}

func docRelease() *cobra.Command {
	cmd := &cobra.Command{Use: "release PATH TOKEN", Short: "Give a reservation up without writing", Args: cobra.ExactArgs(2)}
	return asClient(cmd, func(ctx context.Context, r remote) error {
		return call(ctx, r, api.Release, r.reservation(), func(struct{}) error { return nil })
	})
}

func (r remote) reservation() api.ReleaseRequest {
	return api.ReleaseRequest{Target: r.target(), Reservation: r.args[1]}
}

func docQueue() *cobra.Command {
	cmd := &cobra.Command{Use: "queue [PATH]", Short: "Show who holds a document and who waits for it, or list the reserved documents", Args: cobra.MaximumNArgs(1)}
	return asClient(cmd, func(ctx context.Context, r remote) error {
		if len(r.args) == 0 {
			return listQueues(ctx, r)
		}
		return call(ctx, r, api.Queue, r.target(), func(q gate.Queue) error {
			return r.print(table("PLACE\tAGENT\tID\tEXPIRES", queueRows(q), verbatim))
		})
	})
}

func listQueues(ctx context.Context, r remote) error {
	return call(ctx, r, api.Queues, api.QueuesRequest{}, func(list api.QueueList) error {
		return r.print(table("PATH\tHOLDER\tWAITING", list.Queues, func(q gate.Queue) string {
			return fmt.Sprintf("%s\t%s\t%d", q.Path, cmp.Or(q.Holder.Agent, "-"), len(q.Waiting))
		}))
	})
}

func queueRows(q gate.Queue) (rows []string) {
	if q.Holder.ID != "" {
		rows = append(rows, fmt.Sprintf("holder\t%s\t%s\t%s", cmp.Or(q.Holder.Agent, "-"), q.Holder.ID, localTime(q.Expires)))
	}
	for i, t := range q.Waiting {
		rows = append(rows, fmt.Sprintf("%d\t%s\t%s\t-", i+1, cmp.Or(t.Agent, "-"), t.ID))
	}
	return rows
}

func docBreak() *cobra.Command {
	cmd := &cobra.Command{Use: "break PATH", Short: "End a reservation without its token, so that the next waiter gets its turn", Args: cobra.ExactArgs(1)}
	holder := cmd.Flags().String("holder", "", "break it only if this id, from queue, still holds the document")
	return asClient(cmd, func(ctx context.Context, r remote) error {
		return call(ctx, r, api.Break, api.BreakRequest{Target: r.target(), Holder: *holder}, func(broken gate.Ticket) error {
			if broken.ID == "" {
				r.note("%s has no such reservation, and nothing was broken", r.args[0])
			} else {
				r.note("%s is no longer reserved by %s", r.args[0], cmp.Or(broken.Agent, broken.ID))
			}
			return nil
		})
	})
}

func docPurge() *cobra.Command {
	cmd := &cobra.Command{Use: "purge PATH", Short: "Erase all of a document's versions, reservations and refusals; this cannot be undone", Args: cobra.ExactArgs(1)}
	return asClient(cmd, func(ctx context.Context, r remote) error {
		return confirm(ctx, r, api.Purge, r.target(), "purged")
	})
}
