package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
)

func docMove() *cobra.Command {
	cmd := &cobra.Command{Use: "mv PATH NEW-PATH", Short: "Move a document, with its history", Args: cobra.ExactArgs(2)}
	return writeCommand(cmd, func(ctx context.Context, r remote, version uint64, w api.Writer) (api.Version, error) {
		v, err := api.Move.Do(ctx, r.Call, api.MoveRequest{Target: r.target(), To: r.args[1], Version: version, Writer: w})
		v.Body = nil // A move leaves the content as it was, so it is not printed.
		return v, err
	})
}

func docRevert() *cobra.Command {
	cmd := &cobra.Command{Use: "revert PATH --version N", Short: "Undo what one version changed, and keep the changes since", Args: cobra.ExactArgs(1)}
	writeCommand(cmd, func(ctx context.Context, r remote, version uint64, w api.Writer) (api.Version, error) {
		return api.Revert.Do(ctx, r.Call, api.RevertRequest{Target: r.target(), Version: version, Writer: w})
	})
	cmd.Flags().Lookup("version").Usage = "the version to undo, from doc log"
	return cmd
}

func docCommit() *cobra.Command {
	cmd := &cobra.Command{
		Use: "commit [FILE]", Short: "Make several writes together or not at all, from JSON in a file or on standard input", Args: cobra.MaximumNArgs(1),
		Example: `  echo '{"writes": [{"op": "create", "path": "done/a.md", "content": "A\n"},
                    {"op": "delete", "path": "todo/a.md", "version": 7}]}' | turngate doc commit`,
	}
	return asClient(cmd, func(ctx context.Context, r remote) error {
		body, err := r.inputUpTo(r.arg(0), limits.CommitRequest)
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
		return call(ctx, r, api.Commit, request, func(done api.Committed) error {
			return r.print(table("PATH\tVERSION\tOPERATION\tRESULT", done.Results, func(v api.Version) string {
				return fmt.Sprintf("%s\t%d\t%s\t%s", v.Path, v.Version, operationOf(v.Entry), resultOf(v.Entry))
			}))
		})
	})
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
	switch {
	case e.Refused != "":
		return "refused: " + string(e.Refused)
	case e.Merged:
		return "merged"
	}
	return "accepted"
}
