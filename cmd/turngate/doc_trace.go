package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
)

func docRevert() *cobra.Command {
	cmd := &cobra.Command{
		Use: "revert PATH --version N", Short: "Undo what one version or its whole commit changed, and keep the changes since", Args: cobra.ExactArgs(1),
		Example: "  turngate doc revert src/main.go --version 812 --commit   # undoes the sync that wrote that version",
	}
	writer := writerFlags(cmd)
	version := cmd.Flags().Uint64("version", 0, "the version to undo, from doc log")
	whole := cmd.Flags().Bool("commit", false, "also undo all that was committed with it, or nothing")
	return asClient(cmd, func(ctx context.Context, r remote) error {
		request := api.RevertRequest{Target: r.target(), Version: *version, Writer: writer()}
		if *whole {
			return call(ctx, r, api.RevertCommit, request, r.printReverted)
		}
		return call(ctx, r, api.Revert, request, r.printWritten)
	})
}

func (r remote) printReverted(done api.Reverted) error {
	if done.Forgotten > 0 {
		defer r.note("%d of the commit's versions could not be undone, because they have been purged or pruned.", done.Forgotten)
	}
	return r.printCommitted(done.Committed)
}

func docSources() *cobra.Command {
	cmd := &cobra.Command{Use: "sources PATH", Short: "List what a document was committed from, and show how that has changed", Args: cobra.ExactArgs(1)}
	version := cmd.Flags().Uint64("version", 0, "an earlier version")
	return asClient(cmd, func(ctx context.Context, r remote) error {
		return call(ctx, r, api.Sources, api.VersionRequest{Target: r.target(), Version: *version}, func(p gate.Provenance) error {
			return r.print(table("SOURCE\tREAD\tCURRENT\tSTATE", p.Sources, sourceRow) + describeChanges(p.Changes))
		})
	})
}

func sourceRow(s gate.Source) string {
	state := "fresh"
	switch {
	case s.Current != s.Version:
		state = "changed"
	case s.Stale:
		state = "stale"
	}
	return fmt.Sprintf("%s\t%d\t%d\t%s", s.Path, s.Version, s.Current, state)
}

// describeChanges gives each change a paragraph, after an empty line.
func describeChanges(changes []gate.SourceChange) string {
	var out strings.Builder
	for _, c := range changes {
		name := c.Path
		if c.SourceOf != "" {
			name += ", a source of " + c.SourceOf
		}
		fmt.Fprintf(&out, "\n%s: %s\n%s", name, c.Cause, c.Diff)
	}
	return out.String()
}

// staleSources names the first few of an entry's stale sources.
func staleSources(e gate.Entry) string {
	const named = 3
	shown := e.Stale[:min(len(e.Stale), named)]
	names := strings.Join(shown, ", ")
	if more := len(e.Stale) + e.MoreStale - len(shown); more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	return names
}

// noteStale says why a version that has been read is stale, if it is.
func (r remote) noteStale(v api.Version) {
	if len(v.Stale) > 0 {
		r.note("It is stale, because of %s.\n%s", staleSources(v.Entry), describeChanges(v.SourceChanges))
	}
}
