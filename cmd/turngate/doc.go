package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
)

func docCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "doc",
		Short: "Read and write the documents that agents share",
		Long: `Read and write the documents that agents share.

The server is at TURNGATE_URL, and TURNGATE_AGENT is your name in the audit trail.
The exit code is 3 for a conflict, 4 if there is no such document, match, change
or task, 5 for a reservation in the way, and 1 for any other error.`,
		Example: `  echo '# Plan' | turngate doc put plan.md --create
  turngate doc append plan.md 'Book the venue.'
  turngate doc pull plan.md && $EDITOR plan.md && turngate doc push plan.md --merge
  turngate doc sync ./notes team/notes`,
	},
		docGet(), docPut(), docAppend(), docEdit(), docPatch(), docRemove(), docList(), docLog(), docHistory(), docDiff(), docStats(),
		docMove(), docRevert(), docSources(), docCommit(), docSync(), docStatus(),
		docPull(), docPush(), docGrep(), docWait(), docTake(), docReserve(), docRenew(), docRelease(), docQueue(), docBreak(), docPurge(),
	)
}

func (r remote) target() api.Target { return api.Target{Path: r.args[0]} }

func docGet() *cobra.Command {
	cmd := &cobra.Command{Use: "get PATH", Short: "Print a document, and its version on standard error", Args: cobra.ExactArgs(1)}
	version := cmd.Flags().Uint64("version", 0, "an earlier version")
	return asClient(cmd, func(ctx context.Context, r remote) error {
		return call(ctx, r, api.Get, api.GetRequest{Target: r.target(), Version: *version}, r.printVersion)
	})
}

// printVersion prints a version's number, and its content if the server sent it.
func (r remote) printVersion(v api.Version) error {
	if v.Changes != "" {
		r.note("Others changed this meanwhile:\n%s", v.Changes)
	}
	if v.Operation == gate.OpDelete {
		r.note("%s is deleted", v.Path)
		return nil
	}
	r.note("%s is at version %d", v.Path, v.Version)
	r.noteStale(v)
	if v.Body == nil {
		return nil
	}
	content, err := v.Bytes()
	if err != nil {
		return err
	}
	return r.print(string(content))
}

func docList() *cobra.Command {
	cmd := &cobra.Command{Use: "ls [PREFIX]", Short: "List documents", Args: cobra.MaximumNArgs(1)}
	deleted := cmd.Flags().Bool("deleted", false, "also list deleted documents, which revert can bring back")
	stale := cmd.Flags().Bool("stale", false, "only documents whose sources have changed since they were committed")
	contains := cmd.Flags().String("contains", "", "only paths that have this text, in any case")
	return asClient(cmd, func(ctx context.Context, r remote) error {
		all := gate.Listing{Documents: []gate.Entry{}}
		for more := true; more; more = all.Next != "" {
			page, err := api.List.Do(ctx, r.Call, api.ListRequest{Prefix: r.arg(0), After: all.Next, Limit: limits.Page, Deleted: *deleted, Stale: *stale, Contains: *contains})
			if err != nil {
				return err
			}
			all = gate.Listing{Documents: append(all.Documents, page.Documents...), Next: page.Next}
		}
		return show(r, all, nil, func(all gate.Listing) error {
			return r.print(documentTable(all.Documents))
		})
	})
}

// documentTable has a column for the holds, and one for the stale sources, only if there are any.
func documentTable(entries []gate.Entry) string {
	header := "PATH\tVERSION\tBYTES\tAGENT\tWRITTEN"
	showsHolds := slices.ContainsFunc(entries, func(e gate.Entry) bool { return e.Held != nil || e.Takes > 0 })
	if showsHolds {
		header += "\tHELD"
	}
	showsStale := slices.ContainsFunc(entries, func(e gate.Entry) bool { return len(e.Stale) > 0 })
	if showsStale {
		header += "\tSTALE BECAUSE OF"
	}
	return table(header, entries, func(e gate.Entry) string {
		size := strconv.Itoa(e.Size)
		if e.Operation == gate.OpDelete {
			size = "deleted"
		}
		row := fmt.Sprintf("%s\t%d\t%s\t%s\t%s", e.Path, e.Version, size, cmp.Or(e.Agent, "-"), localTime(e.At))
		if showsHolds {
			row += "\t" + holdOf(e)
		}
		if showsStale {
			row += "\t" + cmp.Or(staleSources(e), "-")
		}
		return row
	})
}

func docLog() *cobra.Command {
	cmd := &cobra.Command{Use: "log PATH", Short: "List a document's versions and refusals, newest first", Args: cobra.ExactArgs(1)}
	page := pageFlags(cmd)
	return asClient(cmd, func(ctx context.Context, r remote) error {
		return call(ctx, r, api.Log, api.LogRequest{Target: r.target(), Before: page.Before, Limit: page.Limit}, func(trail gate.Trail) error {
			return r.printPage(table("VERSION\tOPERATION\tRESULT\tAGENT\tTOKENS\tAT", trail.Entries, logRow), trail.Next)
		})
	})
}

func logRow(e gate.Entry) string {
	version := strconv.FormatUint(e.Version, 10)
	if e.Refused != "" {
		version = "-"
	}
	return strings.Join([]string{version, operationOf(e), resultOf(e), cmp.Or(e.Agent, "-"), tokens(e.Tokens), localTime(e.At)}, "\t")
}

func docHistory() *cobra.Command {
	cmd := &cobra.Command{Use: "history PATH TEXT", Short: "Find the versions that added or removed a line with a text, in any case", Args: cobra.ExactArgs(2)}
	return asClient(cmd, func(ctx context.Context, r remote) error {
		all := gate.History{Entries: []gate.Revision{}}
		for more := true; more; more = all.Next != 0 {
			page, err := api.History.Do(ctx, r.Call, api.HistoryRequest{LogRequest: api.LogRequest{Target: r.target(), Before: all.Next}, Contains: r.args[1]})
			if err != nil {
				return err
			}
			page.Entries = append(all.Entries, page.Entries...)
			all = page
		}
		return show(r, all, nil, func(all gate.History) error {
			return r.print(table("VERSION\tAGENT\tAT\tLINES", all.Entries, func(v gate.Revision) string {
				return fmt.Sprintf("%d\t%s\t%s\t%q", v.Seq, cmp.Or(v.Agent, "-"), localTime(v.At), v.Matches)
			}))
		})
	})
}

func docDiff() *cobra.Command {
	cmd := &cobra.Command{Use: "diff PATH", Short: "Show what changed between two versions, by default in the last write", Args: cobra.ExactArgs(1)}
	from := cmd.Flags().Uint64("from", 0, "the older version")
	to := cmd.Flags().Uint64("to", 0, "the newer version")
	return asClient(cmd, func(ctx context.Context, r remote) error {
		return call(ctx, r, api.Diff, api.DiffRequest{Target: r.target(), From: *from, To: *to, Uncut: true}, func(d gate.Difference) error { return r.print(d.Diff) })
	})
}

func docStats() *cobra.Command {
	cmd := &cobra.Command{Use: "stats [PREFIX]", Short: "Show conflicts and wasted tokens, the hottest documents first", Args: cobra.MaximumNArgs(1)}
	since := cmd.Flags().String("since", "", "how far back, such as 24h")
	return asClient(cmd, func(ctx context.Context, r remote) error {
		return call(ctx, r, api.Stats, api.StatsRequest{Prefix: r.arg(0), Since: *since}, func(s gate.Stats) error {
			const columns = "\tATTEMPTS\tMERGED\tREFUSED\tCONFLICTS\tRATE\tTOKENS\tWASTED"
			s.Total.Name = "(all)"
			return r.print(table("DOCUMENT"+columns, append(s.Documents, s.Total), tallyRow) + "\n" + table("AGENT"+columns, s.Agents, tallyRow))
		})
	})
}

func tallyRow(t gate.Tally) string {
	wasted := tokens(t.TokensWasted)
	if t.TokensWasted != nil && t.Unreported > 0 {
		wasted += " or more"
	}
	return fmt.Sprintf("%s\t%d\t%d\t%d\t%d\t%.0f%%\t%s\t%s", cmp.Or(t.Name, "-"), t.Attempts, t.Merged, t.Refused, t.Conflicts, 100*t.ConflictRate, tokens(t.Tokens), wasted)
}

func tokens(n *int) string {
	if n == nil {
		return "unknown"
	}
	return strconv.Itoa(*n)
}
