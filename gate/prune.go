package gate

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// Prune removes the refusals from before cutoff, and the versions that were replaced
// before it, but for those that a later one is built from. A pipeline calls it to apply RETENTION.
func (g *Gate) Prune(ctx context.Context, cutoff time.Time) error {
	js, ns := g.archive.js, g.archive.namespace
	var spent []uint64
	var left []stream.Selection     // what documents had at the paths that they have been moved from
	needed := map[string][]uint64{} // by subject: the layers of the last old version, and then any change of the queue
	pieces := newPieceList()
	err := stream.ScanBefore(ctx, js, ns.DocumentStream(), cutoff, func(stored stream.Stored) {
		if strings.HasPrefix(stored.Subject, ns.Uploads()) { // Those last as long as their messages.
			return
		}
		if strings.HasPrefix(stored.Subject, ns.Pieces("")) {
			pieces.add(stored)
			return
		}
		pieces.pass(stored)
		if strings.HasPrefix(stored.Subject, ns.Refusals("")) {
			spent = append(spent, stored.Seq)
			return
		}
		if stored.Subject == ns.Document(sourceLists) { // Those last as long as a version refers to them.
			return
		}
		r, _ := decode(stored.Seq, stored.Header, nil) // The scan has ruled a newer format out.
		pieces.claim(r)
		earlier := needed[stored.Subject]
		kept, _ := slices.BinarySearch(earlier, r.restsOn()+1)
		spent = append(spent, earlier[kept:]...)
		if r.isVersion() && r.Latest.MovedTo != "" && kept < len(earlier) {
			for _, subject := range g.archive.subjects(names.Path(strings.TrimPrefix(stored.Subject, ns.Document("")))) {
				left = append(left, g.archive.selection(subject, 1, stored.Seq))
			}
		}
		needed[stored.Subject] = append(earlier[:kept], stored.Seq)
	})
	if err == nil { // Pieces go before their version, which is all that says where they are.
		err = stream.Remove(ctx, js, ns.DocumentStream(), pieces.unneeded(spent))
	}
	if err == nil {
		err = stream.Remove(ctx, js, ns.DocumentStream(), spent)
	}
	// A purge finds former paths through later versions, which may be pruned in their turn. So these cannot wait for one.
	for _, selection := range left {
		if err == nil {
			err = stream.Overwrite(ctx, js, selection)
		}
	}
	if err != nil {
		return unavailable(err)
	}
	return g.archive.pruneSources(ctx)
}

// restsOn returns the last earlier entry that r needs for its content, or 0.
func (r record) restsOn() uint64 {
	switch {
	case !r.isVersion():
		return r.Latest.Version
	case r.delta != nil:
		return r.delta.On
	}
	return 0
}
