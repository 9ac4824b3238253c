package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
)

func docTake() *cobra.Command {
	cmd := &cobra.Command{
		Use: "take PREFIX", Short: "Take the next document that nobody holds, as your task", Args: cobra.ExactArgs(1),
		Long: `Take the next document under a prefix that nobody holds, as your task.

The first line of the output is a token, a space and the path. The content follows.
Give the token to each write as --reservation. The hold lasts until you delete, move
or release the document, or until its time runs out. The exit code is 4 if no task is free.`,
		Example: `  while task=$(turngate doc take todo/ --wait 1m); do
    read -r token path <<<"$task"
    turngate doc append "$path" 'Started.' --reservation "$token"
    turngate doc get "$path" | ./work && turngate doc rm "$path" --reservation "$token"
  done`,
	}
	var request api.TakeRequest
	flags := cmd.Flags()
	flags.StringVar(&request.TTL, "ttl", "5m", "how long to hold it, unless you renew")
	flags.StringVar(&request.Wait, "wait", "0s", "how long to wait if none is free")
	flags.StringVar(&request.Agent, "agent", "", "your name in listings, in place of TURNGATE_AGENT")
	flags.StringVar(&request.IdempotencyKey, "key", "", "an idempotency key, with which running this again gets the same task")
	return asClient(cmd, func(ctx context.Context, r remote) error {
		request.Prefix = r.args[0]
		return call(ctx, r, api.Take, request, r.printTask)
	})
}

func (r remote) printTask(task api.Task) error {
	content, err := task.Bytes()
	if err != nil {
		return err
	}
	r.note("%s is at version %d, and is yours until %s (take %d)", task.Path, task.Version, localTime(task.Expires), task.Takes)
	return r.print(task.Token + " " + task.Path + "\n" + string(content))
}

// holdOf says who holds a listed document, and how often it has been taken.
func holdOf(e gate.Entry) string {
	switch {
	case e.Held == nil && e.Takes == 0:
		return "-"
	case e.Held == nil:
		return fmt.Sprintf("free after take %d", e.Takes)
	}
	hold := fmt.Sprintf("by %s until %s", cmp.Or(e.Held.Agent, "someone"), localTime(e.Held.Expires))
	if e.Takes > 0 {
		hold += fmt.Sprintf(" (take %d)", e.Takes)
	}
	return hold
}
