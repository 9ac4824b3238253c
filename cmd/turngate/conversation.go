package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/journal"
)

func conversationCommand() *cobra.Command {
	return group(&cobra.Command{
		Use: "conversation", Aliases: []string{"conv"}, Short: "See why the bot has not answered, and step in",
		Example: `  turngate conversation ls
  turngate conversation ls --state waiting
  turngate conversation show ann
  turngate conversation pause ann --for 30m
  turngate conversation failures
  turngate conversation retry ann 42
  turngate conversation retry --since 2h
  turngate conversation dismiss ann`,
	},
		conversationList(), conversationShow(), conversationFailures(), conversationRetry(), conversationDismiss(), conversationPause(),
		conversationAction(api.Deliver, api.Deliver.Description, "sending now"),
		conversationAction(api.Erase, "Remove a conversation from everywhere that it is stored, for good", "erased"),
		conversationResume(),
		conversationAction(api.Stop, api.Stop.Description, "stop is stored"),
		conversationAction(api.Reset, api.Reset.Description, "reset is stored"),
	)
}

func (r remote) conversation() api.Conversation { return api.Conversation{Name: r.args[0]} }

func conversationList() *cobra.Command {
	cmd := &cobra.Command{Use: "ls [NAME, NUMBER OR PART OF AN ID]", Short: "List conversations, the most recently active first", Args: cobra.ArbitraryArgs}
	page := pageFlags(cmd)
	state := cmd.Flags().String("state", "", "only those that are waiting for a human, retrying, failed, paused, pending or idle")
	return asClient(cmd, func(ctx context.Context, r remote) error {
		filter := admin.Filter{Search: strings.Join(r.args, " "), State: *state}
		return call(ctx, r, api.Conversations, api.SearchRequest{Filter: filter, Page: *page}, func(list admin.Conversations) error {
			if *state == "waiting" {
				return r.printPage(queueTable(list.Conversations), list.Next)
			}
			return r.printPage(table("CONVERSATION\tPENDING\tPAUSED\tACTIVE\tNAME\tTROUBLE", list.Conversations, func(c admin.Conversation) string {
				return fmt.Sprintf("%s\t%d\t%t\t%s\t%s\t%s", cell(c.ID), c.Pending, c.Paused, localTime(c.Active), cell(c.Name), troubleOf(c))
			}), list.Next)
		})
	})
}

func troubleOf(c admin.Conversation) string {
	switch {
	case c.Retrying:
		return "retrying: " + cell(c.Error)
	case c.Failed:
		return "failed: " + cell(c.Error)
	case c.Waiting != nil:
		return "waiting for a human since " + localTime(c.Waiting.Since)
	}
	return "none"
}

func queueTable(queue []admin.Conversation) string {
	return table("CONVERSATION\tNAME\tSINCE\tTHROUGH\tLAST WORDS", queue, func(c admin.Conversation) string {
		w := c.Waiting
		return fmt.Sprintf("%s\t%s\t%s\t%d\t%s", cell(c.ID), cell(c.Name), localTime(w.Since), w.Through, cell(w.Text))
	})
}

func conversationShow() *cobra.Command {
	cmd := &cobra.Command{Use: "show ID", Short: "Show a conversation's timeline, and what it is waiting for", Args: cobra.ExactArgs(1)}
	page := pageFlags(cmd)
	return asClient(cmd, func(ctx context.Context, r remote) error {
		return call(ctx, r, api.Timeline, api.TimelineRequest{Conversation: r.conversation(), Page: *page}, func(t admin.Timeline) error {
			if !t.Until.IsZero() {
				t.State += " until " + localTime(t.Until)
			}
			return r.printPage(table("SEQ\tAT\tKIND\tWHAT", t.Events, func(e admin.Event) string {
				return windowRow(e) + fmt.Sprintf("%d\t%s\t%s\t%s", e.Seq, localTime(e.At), e.Kind, cell(e.Summary))
			})+fmt.Sprintf("\nNow %s: %s\n", t.State, t.Why), t.Next)
		})
	})
}

// windowRow says why the window of the draft that an event ends was long or short. It is empty unless that window was learned.
func windowRow(e admin.Event) string {
	var entry struct {
		Draft  journal.Draft   `json:"draft"`
		Drafts []journal.Draft `json:"drafts"`
	}
	if e.Kind != "outcome" && e.Kind != "discard" || json.Unmarshal(e.Entry, &entry) != nil {
		return ""
	}
	draft := entry.Draft
	if n := len(entry.Drafts); n > 0 && entry.Drafts[n-1].Discarded == "" {
		draft = entry.Drafts[n-1]
	}
	if draft.Why == "" {
		return ""
	}
	return fmt.Sprintf("\t\twindow\t%s\n", cell(draft.Why))
}

func conversationFailures() *cobra.Command {
	cmd := &cobra.Command{Use: "failures", Short: "List the failed turns and deliveries that have not been retried or dismissed", Args: cobra.NoArgs}
	page := pageFlags(cmd)
	return asClient(cmd, func(ctx context.Context, r remote) error {
		return call(ctx, r, api.Failures, *page, func(list admin.Failures) error {
			return r.printPage(table("CONVERSATION\tSEQ\tSTAGE\tAT\tERROR\tTEXT", list.Failures, func(f admin.Failure) string {
				return fmt.Sprintf("%s\t%d\t%s\t%s\t%s\t%s", cell(f.Conversation), f.Seq, f.Stage, localTime(f.At), cell(f.Error), cell(f.Text))
			}), list.Next)
		})
	})
}

func conversationRetry() *cobra.Command {
	cmd := &cobra.Command{Use: "retry {ID SEQ | --all | --since TIME}", Short: "Run failed turns again, or send failed deliveries again"}
	all := cmd.Flags().Bool("all", false, "retry every failure, except claimed turns and replies that a pause set aside, and send waiting replies now")
	since := cmd.Flags().String("since", "", "the same, for those since a time such as 2026-01-31T09:00:00Z, or within a duration such as 2h")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *all || *since != "" {
			return cobra.ExactArgs(0)(cmd, args)
		}
		return cobra.ExactArgs(2)(cmd, args)
	}
	return asClient(cmd, func(ctx context.Context, r remote) error {
		if len(r.args) == 0 {
			return retryAll(ctx, r, *since)
		}
		seq, err := r.failure()
		if err != nil {
			return err
		}
		return confirm(ctx, r, api.Retry, api.RetryRequest{Conversation: r.conversation(), Seq: seq}, "retrying")
	})
}

// failure returns the argument SEQ, or 0 if there is none.
func (r remote) failure() (uint64, error) {
	if len(r.args) < 2 {
		return 0, nil
	}
	seq, err := strconv.ParseUint(r.args[1], 10, 64)
	if err != nil || seq == 0 {
		return 0, errors.New("SEQ is a number; take it from `turngate conversation failures`")
	}
	return seq, nil
}

func conversationDismiss() *cobra.Command {
	cmd := &cobra.Command{Use: "dismiss ID [SEQ]", Short: api.Dismiss.Description, Args: cobra.RangeArgs(1, 2)}
	through := cmd.Flags().Uint64("through", 0, "the last entry that you have seen, so that later messages stay in the queue")
	return asClient(cmd, func(ctx context.Context, r remote) error {
		seq, err := r.failure()
		if err != nil {
			return err
		}
		return confirm(ctx, r, api.Dismiss, api.DismissRequest{Conversation: r.conversation(), Seq: seq, Through: *through}, "dismissed")
	})
}

func retryAll(ctx context.Context, r remote, since string) error {
	return call(ctx, r, api.RetryAll, api.RetryAllRequest{Since: since}, func(retries admin.Retries) error {
		r.note("retrying %d, and skipped %d", retries.Retried, retries.Skipped)
		if retries.Hurried > 0 {
			r.note("sending %d waiting replies now", retries.Hurried)
		}
		if retries.Skipped == 0 {
			return nil
		}
		return r.print(table("CONVERSATION\tSEQ\tSKIPPED BECAUSE", retries.Reasons, func(s admin.Skip) string {
			return fmt.Sprintf("%s\t%d\t%s", cell(s.Conversation), s.Seq, cell(s.Why))
		}))
	})
}

func conversationPause() *cobra.Command {
	cmd := &cobra.Command{Use: "pause ID", Short: api.Pause.Description, Args: cobra.ExactArgs(1)}
	length := cmd.Flags().String("for", "", "how long, such as 30m; by default until it is resumed")
	return asClient(cmd, func(ctx context.Context, r remote) error {
		return confirm(ctx, r, api.Pause, api.PauseRequest{Conversation: r.conversation(), For: *length}, "pause is stored")
	})
}

func conversationResume() *cobra.Command {
	cmd := &cobra.Command{Use: "resume ID", Short: api.Resume.Description, Args: cobra.ExactArgs(1)}
	answer := cmd.Flags().Bool("answer", false, "let the bot answer the messages that a pause has kept from it")
	return asClient(cmd, func(ctx context.Context, r remote) error {
		return confirm(ctx, r, api.Resume, api.ResumeRequest{Conversation: r.conversation(), Answer: *answer}, "resume is stored")
	})
}

func conversationAction[T any](op api.Op[api.Conversation, T], short, done string) *cobra.Command {
	cmd := &cobra.Command{Use: op.Name + " ID", Short: short, Args: cobra.ExactArgs(1)}
	return asClient(cmd, func(ctx context.Context, r remote) error {
		return confirm(ctx, r, op, r.conversation(), done)
	})
}
