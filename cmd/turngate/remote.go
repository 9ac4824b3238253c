package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/kit/text"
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
	return asLocal(cmd, func(r remote) (err error) {
		if r.Client, err = api.ClientFromEnv(); err != nil {
			return err
		}
		return run(r.cmd.Context(), r)
	})
}

// arg returns an optional argument, or "".
func (r remote) arg(i int) string {
	if i < len(r.args) {
		return r.args[i]
	}
	return ""
}

// show prints an answer as JSON if that was asked for, and otherwise with plain.
func show[T any](r remote, answer T, err error, plain func(T) error) error {
	switch {
	case err != nil:
		return err
	case r.json:
		return printJSON(r, answer)
	default:
		return plain(answer)
	}
}

func printJSON[T any](r remote, value T) error {
	encoder := json.NewEncoder(r.cmd.OutOrStdout())
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// print writes exact bytes to a pipe or a file, and harmless ones to a terminal.
func (r remote) print(s string) error {
	out := r.cmd.OutOrStdout()
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		s = text.Printable(s)
	}
	_, err := io.WriteString(out, s)
	return err
}

// note prints to standard error, so that standard output is only content.
func (r remote) note(format string, args ...any) {
	r.cmd.PrintErrln(text.Printable(fmt.Sprintf(format, args...)))
}
