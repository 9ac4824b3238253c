package main

import (
	"context"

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
