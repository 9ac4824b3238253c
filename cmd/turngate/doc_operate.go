package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
)

func docQueue() *cobra.Command {
	cmd := &cobra.Command{Use: "queue [PATH]", Short: "Show who holds a document and who waits for it, or list the reserved documents", Args: cobra.MaximumNArgs(1)}
	return asClient(cmd, func(ctx context.Context, r remote) error {
		if len(r.args) == 0 {
			return listQueues(ctx, r)
		}
		return call(ctx, r, api.Queue, r.target(), func(q gate.Queue) error {
			return r.print(table("PLACE\tAGENT\tID\tEXPIRES", queueRows(q), func(row string) string { return row }))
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
