package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
)

const globUsage = "only paths that match, such as '*.md' or 'src/**/*.go'"

func docGrep() *cobra.Command {
	cmd := &cobra.Command{
		Use: "grep PATTERN [PREFIX]", Short: "Find the lines that have a text, as PATH:LINE:TEXT", Args: cobra.RangeArgs(1, 2),
		Long: `Find the lines that have a text in the current versions, and print each as PATH:LINE:TEXT.

Of a long line, only the part around the match is shown. The exit code is 4 if no line matches.`,
		Example: "  turngate doc grep -il todo notes/ --glob '*.md'",
	}
	request := api.GrepRequest{Limit: limits.Page}
	flags := cmd.Flags()
	flags.BoolVarP(&request.Regex, "regex", "E", false, "the pattern is an RE2 expression")
	flags.BoolVarP(&request.IgnoreCase, "ignore-case", "i", false, "match in any case")
	flags.StringVar(&request.Glob, "glob", "", globUsage)
	pathsOnly := flags.BoolP("paths", "l", false, "print only the path of each document with a match")
	return asClient(cmd, func(ctx context.Context, r remote) error {
		request.Text = r.args[0]
		request.Prefix = r.arg(1)
		all := api.Found{Matches: []api.Match{}}
		for more := true; more; more = request.After != "" {
			page, err := api.Grep.Do(ctx, r.Call, request)
			if err != nil {
				return err
			}
			all.Matches = append(all.Matches, page.Matches...)
			all.Searched += page.Searched
			all.Binary += page.Binary
			request.After = page.Next
		}
		err := show(r, all, nil, func(all api.Found) error { return r.print(matchLines(all.Matches, *pathsOnly)) })
		if err == nil && len(all.Matches) == 0 {
			return fmt.Errorf("%w: no line matches in %d documents", gate.ErrNotFound, all.Searched)
		}
		return err
	})
}

func matchLines(matches []api.Match, pathsOnly bool) string {
	var lines strings.Builder
	for i, m := range matches {
		switch {
		case !pathsOnly:
			fmt.Fprintf(&lines, "%s:%d:%s\n", m.Path, m.Line, m.Text)
		case i == 0 || matches[i-1].Path != m.Path:
			fmt.Fprintln(&lines, m.Path)
		}
	}
	return lines.String()
}

func docWait() *cobra.Command {
	cmd := &cobra.Command{
		Use: "wait [PREFIX]", Short: "Wait until a document changes or a task comes free again, and list those", Args: cobra.MaximumNArgs(1),
		Long: `Wait until a document under a prefix changes, or a task there comes free again, and list those.

To miss nothing between two calls, give the second the --since that the first prints on
standard error, or as "through" with --json. The exit code is 4 if the time runs out.`,
		Example: "  turngate doc wait review.md --since 41 --wait 10m && turngate doc get review.md",
	}
	request := api.WaitRequest{ListRequest: api.ListRequest{Limit: limits.Page}}
	flags := cmd.Flags()
	flags.Uint64Var(&request.Since, "since", 0, "count the changes after this version; by default, those from now on")
	flags.StringVar(&request.Glob, "glob", "", globUsage)
	flags.BoolVar(&request.Stale, "stale", false, "wait until a document is stale; without --since, one that is already counts")
	longest := flags.Duration("wait", time.Hour, "how long to wait")
	return asClient(cmd, func(ctx context.Context, r remote) error {
		request.Prefix = r.arg(0)
		request.Wait = longest.String()
		began := time.Now()
		changes, err := allChanges(ctx, r, request)
		err = show(r, changes, err, func(changes gate.Listing) error {
			defer r.note("For later changes add --since %d", changes.Through)
			if len(changes.Documents) == 0 {
				return nil
			}
			return r.print(documentTable(changes.Documents))
		})
		switch {
		case err != nil || len(changes.Documents) > 0:
			return err
		case time.Since(began) < *longest:
			return errWaitEnded
		}
		return fmt.Errorf("%w: nothing has changed in %v", gate.ErrNotFound, *longest)
	})
}

var errWaitEnded = errors.New("the wait ended early, because the server is stopping or has no version as high as --since; wait again")

// allChanges waits for the first page of changes, and adds the others.
func allChanges(ctx context.Context, r remote, request api.WaitRequest) (gate.Listing, error) {
	if request.Since == 0 && !request.Stale { // Each page must count from the same moment.
		now, err := api.List.Do(ctx, r.Call, api.ListRequest{Limit: 1})
		if err != nil {
			return now, err
		}
		request.Since = now.Through
	}
	all, err := api.Wait.Do(ctx, r.Call, request)
	for err == nil && all.Next != "" {
		var page gate.Listing
		request.After = all.Next
		page, err = api.List.Do(ctx, r.Call, request.ListRequest)
		all.Documents = append(all.Documents, page.Documents...)
		all.Next = page.Next
	}
	return all, err
}
