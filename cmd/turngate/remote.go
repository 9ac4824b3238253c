package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/api"
)

// remote is one run of a command, with a client of the server if it needs one.
type remote struct {
	api.Client
	cmd  *cobra.Command
	args []string
	json bool
}

// asLocal makes run the body of cmd, and adds --json, which prints problems as JSON too.
func asLocal(cmd *cobra.Command, run func(remote) error) *cobra.Command {
	asJSON := cmd.Flags().Bool("json", false, "print the answer, or the problem, as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r := remote{cmd: cmd, args: args, json: *asJSON}
		err := run(r)
		if p, ok := errors.AsType[*api.Problem](err); ok && r.json {
			_ = printJSON(r, p)
		}
		return err
	}
	return cmd
}

// asClient is asLocal for a command that calls the server.
func asClient(cmd *cobra.Command, run func(context.Context, remote) error) *cobra.Command {
	return asLocal(withBotFlag(cmd), func(r remote) (err error) {
		if r.Client, err = clientOf(r.cmd); err != nil {
			return err
		}
		return run(r.cmd.Context(), r)
	})
}

const botFlag = "bot"

func withBotFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String(botFlag, "", "the bot's `name`, if the server has many (default $TURNGATE_BOT)")
	return cmd
}

// clientOf returns the client of a command that has [withBotFlag].
func clientOf(cmd *cobra.Command) (api.Client, error) {
	client, err := api.ClientFromEnv()
	client.Bot = cmp.Or(cmd.Flag(botFlag).Value.String(), client.Bot)
	return client, err
}

// group makes cmd one that only lists its subcommands.
func group(cmd *cobra.Command, subcommands ...*cobra.Command) *cobra.Command {
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(subcommands...)
	return cmd
}

// call has the server carry out an operation, and shows its answer.
func call[Request, Answer any](ctx context.Context, r remote, op api.Op[Request, Answer], request Request, plain func(Answer) error) error {
	answer, err := op.Do(ctx, r.Call, request)
	return show(r, answer, err, plain)
}

// confirm is call for an operation whose answer says little. It notes what has become of the first argument.
func confirm[Request, Answer any](ctx context.Context, r remote, op api.Op[Request, Answer], request Request, what string) error {
	return call(ctx, r, op, request, func(Answer) error {
		r.note("%s: %s", cell(r.args[0]), what)
		return nil
	})
}

// arg returns an optional argument, or "".
func (r remote) arg(i int) string {
	if i < len(r.args) {
		return r.args[i]
	}
	return ""
}

func pageFlags(cmd *cobra.Command) *admin.Page {
	var page admin.Page
	cmd.Flags().IntVar(&page.Limit, "limit", 100, "how many rows")
	cmd.Flags().Uint64Var(&page.Before, "before", 0, "continue an earlier listing")
	return &page
}
