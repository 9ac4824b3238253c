package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/cmd/turngate/internal/workfile"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
)

// writerFlags adds the flags that every write has, and returns how to read them.
func writerFlags(cmd *cobra.Command) func() api.Writer {
	var w api.Writer
	flags := cmd.Flags()
	flags.StringVar(&w.Agent, "agent", "", "your name in the audit trail, in place of TURNGATE_AGENT")
	flags.StringVar(&w.IdempotencyKey, "key", "", "an idempotency key, which makes running this again safe")
	flags.StringVar(&w.Reservation, "reservation", "", "the token from reserve")
	spent := flags.Int("tokens", 0, "the tokens spent on this write")
	return func() api.Writer {
		if flags.Changed("tokens") {
			w.Tokens = spent
		}
		return w
	}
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
		return show(r, v, err, r.printVersion)
	})
}

// input reads a file, or standard input for none or "-".
func (r remote) input(file string) ([]byte, error) { return r.inputUpTo(file, limits.Document) }

func (r remote) inputUpTo(file string, limit int) ([]byte, error) {
	in := r.cmd.InOrStdin()
	if file != "" && file != "-" {
		f, err := os.Open(file)
		if err != nil {
			return nil, err
		}
		defer func() { _ = f.Close() }()
		in = f
	}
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
		content, err := r.input(r.arg(1))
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
			if content, err = r.input(""); err != nil {
				return v, err
			}
		}
		return api.Append.Do(ctx, r.Call, api.AppendRequest{Target: r.target(), Body: api.BodyOf(content), Lines: len(r.args) > 1, Version: version, Writer: w})
	})
}

func docEdit() *cobra.Command {
	cmd := &cobra.Command{Use: "edit PATH --old TEXT --new TEXT", Short: "Replace passages that each stand once", Args: cobra.ExactArgs(1)}
	olds := cmd.Flags().StringArray("old", nil, "the text to replace; may be repeated")
	news := cmd.Flags().StringArray("new", nil, "what replaces it")
	return writeCommand(cmd, func(ctx context.Context, r remote, version uint64, w api.Writer) (api.Version, error) {
		if len(*olds) != len(*news) || !utf8.ValidString(strings.Join(*olds, " ")+" "+strings.Join(*news, " ")) {
			return api.Version{}, errors.New("give one --new for each --old, all as UTF-8")
		}
		request := api.EditRequest{Target: r.target(), Version: version, Writer: w}
		for i, old := range *olds {
			request.Edits = append(request.Edits, api.Replacement{Old: old, New: &(*news)[i]})
		}
		return api.Edit.Do(ctx, r.Call, request)
	})
}

func docPatch() *cobra.Command {
	cmd := &cobra.Command{Use: "patch PATH [FILE]", Short: "Apply a JSON Merge Patch (an object) or a JSON Patch (a list)", Args: cobra.RangeArgs(1, 2)}
	return writeCommand(cmd, func(ctx context.Context, r remote, version uint64, w api.Writer) (api.Version, error) {
		content, err := r.input(r.arg(1))
		if err != nil {
			return api.Version{}, err
		}
		var patch json.RawMessage
		if err := json.Unmarshal(bytes.TrimPrefix(content, []byte("\uFEFF")), &patch); err != nil {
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
