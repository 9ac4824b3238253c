package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/cmd/turngate/internal/workfile"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
)

// writerFlags adds the flags that every write has, and returns how to read them.
func writerFlags(cmd *cobra.Command) func() api.Writer {
	var w api.Writer
	flags := cmd.Flags()
	flags.StringVar(&w.Agent, "agent", "", "your name in the audit trail, in place of TURNGATE_AGENT")
	flags.StringVar(&w.IdempotencyKey, "key", "", "an idempotency key, which makes running this again safe")
	flags.StringVar(&w.Reservation, "reservation", "", "the token from reserve or take")
	flags.Func("tokens", "the `number` of tokens spent on this write", func(value string) error {
		spent, err := strconv.Atoi(jsontext.PlainNumber(value))
		if err != nil {
			return errors.New("give a whole number")
		}
		w.Tokens = &spent
		return nil
	})
	return func() api.Writer { return w }
}

// writeCommand makes cmd a write, with writerFlags and --version.
func writeCommand(cmd *cobra.Command, write func(ctx context.Context, r remote, version uint64, w api.Writer) (api.Version, error)) *cobra.Command {
	writer := writerFlags(cmd)
	version := cmd.Flags().Uint64("version", 0, "the version that you read")
	return asClient(cmd, func(ctx context.Context, r remote) error {
		v, err := write(ctx, r, *version, writer())
		if refusal, ok := errors.AsType[*gate.Refusal](err); ok && refusal.Reason == gate.NoBase {
			defer r.note("A base is given as --version N. A new document needs put --create.")
		}
		return show(r, v, err, r.printWritten)
	})
}

// printWritten prints the version that a write made. Only a put that was merged prints the content, to replace what its author has.
func (r remote) printWritten(v api.Version) error {
	if v.Operation != gate.OpPut {
		v.Body = nil
	}
	return r.printVersion(v)
}

// open returns a file, or standard input for none or "-".
func (r remote) open(file string) (io.ReadCloser, error) {
	if file == "" || file == "-" {
		return io.NopCloser(r.cmd.InOrStdin()), nil
	}
	return os.Open(file)
}

// input reads all of what [remote.open] returns, up to a limit of bytes.
func (r remote) input(file string, limit int) ([]byte, error) {
	in, err := r.open(file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }()
	content, err := io.ReadAll(io.LimitReader(in, int64(limit)+1))
	if len(content) > limit {
		return nil, fmt.Errorf("the input is over %d bytes; split it into several parts", limit)
	}
	return content, err
}

func docPut() *cobra.Command {
	cmd := &cobra.Command{Use: "put PATH [FILE]", Short: "Create or replace a document, from a file or standard input", Args: cobra.RangeArgs(1, 2)}
	create := cmd.Flags().Bool("create", false, "the document must not exist")
	merge := cmd.Flags().Bool("merge", false, "merge with changes to other lines since --version")
	writeCommand(cmd, func(ctx context.Context, r remote, version uint64, w api.Writer) (api.Version, error) {
		content, err := r.input(r.arg(1), limits.Document)
		switch {
		case err != nil:
			return api.Version{}, err
		case *create:
			return api.Create.Do(ctx, r.Call, api.CreateRequest{Target: r.target(), Body: api.BodyOf(content), Writer: w})
		}
		return api.Put.Do(ctx, r.Call, api.PutRequest{Target: r.target(), Version: version, Body: api.BodyOf(content), Merge: *merge, Writer: w})
	})
	cmd.MarkFlagsMutuallyExclusive("create", "version")
	return cmd
}

func docAppend() *cobra.Command {
	cmd := &cobra.Command{
		Use: "append PATH [LINE]", Short: "Add a line, or exactly what is on standard input, to the end", Args: cobra.RangeArgs(1, 2),
		Example: "  turngate doc append plan.md -- '- a line that begins with a dash'",
	}
	return writeCommand(cmd, func(ctx context.Context, r remote, version uint64, w api.Writer) (v api.Version, err error) {
		content := []byte(r.arg(1))
		if len(r.args) == 1 {
			if content, err = r.input("", limits.Document); err != nil {
				return v, err
			}
		}
		return api.Append.Do(ctx, r.Call, api.AppendRequest{Target: r.target(), Body: api.BodyOf(content), Lines: len(r.args) > 1, Version: version, Writer: w})
	})
}

func docEdit() *cobra.Command {
	cmd := &cobra.Command{Use: "edit PATH --old TEXT --new TEXT", Short: "Replace passages that each stand once, or all their places", Args: cobra.ExactArgs(1)}
	olds := cmd.Flags().StringArray("old", nil, "the text to replace; may be repeated")
	news := cmd.Flags().StringArray("new", nil, "what replaces it")
	all := cmd.Flags().Bool("replace-all", false, "replace each --old wherever it stands")
	return writeCommand(cmd, func(ctx context.Context, r remote, version uint64, w api.Writer) (api.Version, error) {
		if len(*olds) != len(*news) || !utf8.ValidString(strings.Join(*olds, " ")+" "+strings.Join(*news, " ")) {
			return api.Version{}, errors.New("give one --new for each --old, all as UTF-8")
		}
		request := api.EditRequest{Target: r.target(), Version: version, Writer: w}
		for i, old := range *olds {
			request.Edits = append(request.Edits, api.Replacement{Old: old, New: &(*news)[i], ReplaceAll: *all})
		}
		return api.Edit.Do(ctx, r.Call, request)
	})
}

func docPatch() *cobra.Command {
	cmd := &cobra.Command{Use: "patch PATH [FILE]", Short: "Apply a JSON Merge Patch (an object) or a JSON Patch (a list)", Args: cobra.RangeArgs(1, 2)}
	return writeCommand(cmd, func(ctx context.Context, r remote, version uint64, w api.Writer) (api.Version, error) {
		content, err := r.input(r.arg(1), limits.Document)
		if err != nil {
			return api.Version{}, err
		}
		patch := bytes.TrimPrefix(content, []byte("\uFEFF"))
		if err := jsontext.Check(patch); err != nil {
			return api.Version{}, fmt.Errorf("the patch is not JSON in UTF-8: %w", err)
		}
		return api.Patch.Do(ctx, r.Call, api.PatchRequest{Target: r.target(), Version: version, Patch: patch, Writer: w})
	})
}

func docRemove() *cobra.Command {
	cmd := &cobra.Command{Use: "rm PATH --version N", Short: "Delete a document, if it is still at that version", Args: cobra.ExactArgs(1)}
	return writeCommand(cmd, func(ctx context.Context, r remote, version uint64, w api.Writer) (api.Version, error) {
		return api.Delete.Do(ctx, r.Call, api.DeleteRequest{Target: r.target(), Version: version, Writer: w})
	})
}

func docPull() *cobra.Command {
	cmd := &cobra.Command{Use: "pull PATH [FILE]", Short: "Write a document to a working file, and remember its version", Args: cobra.RangeArgs(1, 2)}
	force := cmd.Flags().Bool("force", false, "set aside changes that were not pushed")
	return asClient(cmd, func(ctx context.Context, r remote) error {
		file := r.args[len(r.args)-1]
		v, backup, err := workfile.Pull(ctx, r.Call, r.args[0], file, *force)
		if backup != "" {
			r.note("Your changes are in %s. Make them again in %s, and then run %s.", backup, file, workfile.Command("push", []string{file}))
		}
		return show(r, v.Entry, err, func(e gate.Entry) error {
			r.note("%s has version %d of %s", file, e.Version, e.Path)
			return nil
		})
	})
}

func docPush() *cobra.Command {
	cmd := &cobra.Command{Use: "push FILE [NEW-PATH]", Short: "Write a working file back, over the version that was pulled", Args: cobra.RangeArgs(1, 2)}
	writer := writerFlags(cmd)
	merge := cmd.Flags().Bool("merge", false, "merge with changes to other lines, and update the file")
	return asClient(cmd, func(ctx context.Context, r remote) error {
		v, err := workfile.Push(ctx, r.Call, r.args[0], r.arg(1), *merge, writer())
		if errors.Is(err, workfile.ErrUnchanged) {
			r.note("%s has not changed since it was pulled", r.args[0])
			return show(r, struct{}{}, nil, func(struct{}) error { return nil })
		}
		return show(r, v, err, func(v api.Version) error {
			v.Body = nil // It is in the file.
			return r.printVersion(v)
		})
	})
}

func docMove() *cobra.Command {
	cmd := &cobra.Command{Use: "mv PATH NEW-PATH", Short: "Move a document, with its history", Args: cobra.ExactArgs(2)}
	return writeCommand(cmd, func(ctx context.Context, r remote, version uint64, w api.Writer) (api.Version, error) {
		v, err := api.Move.Do(ctx, r.Call, api.MoveRequest{Target: r.target(), To: r.args[1], Version: version, Writer: w})
		v.Body = nil // A move leaves the content as it was, so it is not printed.
		return v, err
	})
}

func docCommit() *cobra.Command {
	cmd := &cobra.Command{
		Use: "commit [FILE]", Short: "Make several writes together or not at all, from JSON in a file or on standard input", Args: cobra.MaximumNArgs(1),
		Example: `  echo '{"writes": [{"op": "create", "path": "done/a.md", "content": "A\n"},
                    {"op": "delete", "path": "todo/a.md", "version": 7}]}' | turngate doc commit`,
	}
	return asClient(cmd, func(ctx context.Context, r remote) error {
		body, err := r.input(r.arg(0), limits.DocumentRequest)
		if err != nil {
			return err
		}
		if _, err := api.ParseCommit(body); err != nil { // Decoding would drop a misspelt depends_on before the server could name it.
			return err
		}
		request, err := api.Decode[api.CommitRequest](body)
		if err != nil {
			return err
		}
		return call(ctx, r, api.Commit, request, r.printCommitted)
	})
}

func (r remote) printCommitted(done api.Committed) error {
	return r.print(table("PATH\tVERSION\tOPERATION\tRESULT", done.Results, func(v api.Version) string {
		return fmt.Sprintf("%s\t%d\t%s\t%s", v.Path, v.Version, operationOf(v.Entry), resultOf(v.Entry))
	}))
}

// operationOf also says where a move came from or led, and what a revert undid.
func operationOf(e gate.Entry) string {
	switch {
	case e.MovedFrom != "":
		return "move from " + e.MovedFrom
	case e.MovedTo != "":
		return "move to " + e.MovedTo
	case e.Reverts > 0:
		return fmt.Sprint("revert of ", e.Reverts)
	}
	return string(e.Operation)
}

func resultOf(e gate.Entry) string {
	switch outcome := e.Outcome(); outcome {
	case gate.OutcomeConflict:
		return "refused: " + string(e.Refused) + " (conflict)"
	case gate.OutcomeRefused:
		return "refused: " + string(e.Refused)
	default:
		return string(outcome)
	}
}
