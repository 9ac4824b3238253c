package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/turngate/turngate/cmd/turngate/internal/demo"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/pipeline"
)

func demoStaleCommand() *cobra.Command {
	return asLocal(&cobra.Command{Use: "stale", Short: "Change a note under a chain of summaries, and see which are out of date", Args: cobra.NoArgs}, func(r remote) error {
		var trace demo.Trace
		err := withScratchPipeline(r.cmd.Context(), pipeline.Config{}, func(p *pipeline.Pipeline) (err error) {
			trace, err = demo.PlayStale(r.cmd.Context(), p.Gate())
			return err
		})
		return show(r, trace, err, r.printTrace)
	})
}

func (r remote) printTrace(t demo.Trace) error {
	stale := table("STALE\tBECAUSE OF", t.Stale, func(e gate.Entry) string { return e.Path + "\t" + staleSources(e) })
	return r.print(fmt.Sprintf(`A stand-in for a model writes %d reports from three notes, and from each other. The gate is real.
The last is the briefing:

  %s

Bob edits one note, and tells nobody. The gate lists:

%s
Whoever reads the briefing is shown the change at the root:
%s
Only those %d of %d are computed again: %s.
Now %d are stale, and the briefing says:

  %s
`, t.Reports, t.Before, stale, describeChanges(t.Changes), len(t.Redone), t.Reports, strings.Join(t.Redone, ", "), t.StillStale, t.After))
}
