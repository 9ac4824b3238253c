package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/stream"
)

// Prune removes the refusals from before cutoff, and the versions that
// were replaced before it. A pipeline calls it to apply RETENTION.
func (g *Gate) Prune(ctx context.Context, cutoff time.Time) error {
	js, ns := g.archive.js, g.archive.namespace
	var spent []uint64
	needed := map[string][2]uint64{} // by subject: the last old entry, and the version that it names
	err := stream.ScanBefore(ctx, js, ns.DocumentStream(), cutoff, func(msg jetstream.Msg, seq uint64) {
		if strings.HasPrefix(msg.Subject(), ns.Refusals("")) {
			spent = append(spent, seq)
			return
		}
		r, _ := decode(seq, msg.Headers(), nil) // The scan has ruled a newer format out.
		version, before := cmp.Or(r.Latest.Version, seq), needed[msg.Subject()]
		for _, earlier := range slices.Compact(before[:]) {
			if earlier != 0 && earlier != version {
				spent = append(spent, earlier)
			}
		}
		needed[msg.Subject()] = [2]uint64{seq, version}
	})
	if err == nil {
		err = stream.Remove(ctx, js, ns.DocumentStream(), spent)
	}
	return unavailable(err)
}
