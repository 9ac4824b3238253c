package retention

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/journal"
)

// sweepDocuments keeps a version for the period after it was replaced, since until then it was somebody's base.
func (s Sweeper) sweepDocuments(ctx context.Context, cutoff time.Time) error {
	ns := s.Store.Namespace()
	var spent []uint64
	needed := map[string][2]uint64{} // by subject: the last old entry, and the version that it names
	err := s.scanOld(ctx, ns.DocumentStream(), cutoff, func(msg jetstream.Msg, seq uint64) {
		if strings.HasPrefix(msg.Subject(), ns.Refusals("")) {
			spent = append(spent, seq)
			return
		}
		var state struct{ Latest struct{ Version uint64 } }
		_ = json.Unmarshal([]byte(msg.Headers().Get(journal.StateHeader)), &state) // Without a version, the entry is one.
		version, before := cmp.Or(state.Latest.Version, seq), needed[msg.Subject()]
		for _, earlier := range slices.Compact(before[:]) {
			if earlier != 0 && earlier != version {
				spent = append(spent, earlier)
			}
		}
		needed[msg.Subject()] = [2]uint64{seq, version}
	})
	if err != nil {
		return err
	}
	return s.remove(ctx, ns.DocumentStream(), spent)
}
