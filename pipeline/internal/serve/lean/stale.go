package lean

import (
	"slices"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
)

func staleness(entry gate.Entry) api.Staleness {
	named := min(len(entry.Stale), limits.LeanStale)
	return api.Staleness{Stale: entry.Stale[:named], MoreStale: entry.MoreStale + len(entry.Stale) - named}
}

// Sources shortens a version's sources. The stale ones come first, so they are the last to be left out.
func Sources(whole gate.Provenance) api.LeanProvenance {
	stale := slices.DeleteFunc(slices.Clone(whole.Sources), func(s gate.Source) bool { return !s.Stale })
	fresh := slices.DeleteFunc(slices.Clone(whole.Sources), func(s gate.Source) bool { return s.Stale })
	short := whole
	short.Sources = Fitting(append(stale, fresh...))
	return api.LeanProvenance{Provenance: short, Omitted: len(whole.Sources) - len(short.Sources)}
}
