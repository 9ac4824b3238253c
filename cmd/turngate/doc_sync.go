package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/turngate/turngate/cmd/turngate/internal/folder"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/kit/text"
)

// syncGCPercent makes garbage collection rare, since nearly all that a sync allocates lasts until its end.
const syncGCPercent = 400

// syncMemory is the heap size from which garbage is collected sooner, as it must be among large files.
const syncMemory = 192 << 20

func docSync() *cobra.Command {
	cmd := &cobra.Command{
		Use: "sync DIR [PREFIX]", Short: "Bring a folder and the documents under a prefix into agreement", Args: cobra.RangeArgs(1, 2),
		Long: `Bring a folder and the documents under a prefix into agreement, both ways.

Changes to different lines are merged. After a conflict the file has the server's
version, and yours is in a copy beside it. What a .gitignore excludes is left alone.
The folder remembers its prefix. Without one, a first sync takes all documents.

A mass change, or a change after a git checkout, is refused until you add --confirm.

The exit code is 3 for a conflict, 5 for a reservation or an open file in the way, and
1 if a file cannot be synced. All other files are synced even so.`,
		Example: "  turngate doc sync ./notes team/notes\n  turngate doc sync ./notes --watch",
	}
	watch := cmd.Flags().Bool("watch", false, "keep syncing until interrupted")
	mine := cmd.Flags().StringArray("mine", nil, "send the changes to this `path` in DIR as they are, whatever the server has; . is all of DIR")
	confirm := cmd.Flags().Bool("confirm", false, "go ahead with a mass change, or after git has switched the files")
	return asClient(cmd, func(ctx context.Context, r remote) (err error) {
		debug.SetGCPercent(syncGCPercent)
		debug.SetMemoryLimit(syncMemory)
		f := r.folder()
		f.Confirmed = *confirm
		if f.Mine, err = pathsWithin(f.Dir, *mine); err != nil {
			return err
		}
		if *watch {
			return f.Watch(ctx, r.printNews)
		}
		report, err := f.Sync(ctx)
		return r.finish(report, err)
	})
}

func docStatus() *cobra.Command {
	cmd := &cobra.Command{Use: "status DIR [PREFIX]", Short: "Show what a sync of a folder would do", Args: cobra.RangeArgs(1, 2)}
	return asClient(cmd, func(ctx context.Context, r remote) error {
		report, err := r.folder().Status(ctx)
		return r.finish(report, err)
	})
}

func (r remote) folder() folder.Folder {
	f := folder.Folder{Dir: r.args[0], Call: r.Call, Agent: r.Agent}
	if len(r.args) > 1 {
		f.Prefix = &r.args[1]
	}
	return f
}

// pathsWithin takes paths as a report prints them, or with the folder before them as a shell completes them.
func pathsWithin(dir string, paths []string) (within []string, _ error) {
	for _, path := range paths {
		if _, err := os.Lstat(filepath.Join(dir, path)); err != nil {
			if inside, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(inside) {
				path = inside
			}
		}
		if !filepath.IsLocal(path) {
			return nil, fmt.Errorf("--mine %s is not inside %s; give a path as the sync prints it", path, dir)
		}
		within = append(within, filepath.ToSlash(filepath.Clean(path)))
	}
	return within, nil
}

// finish prints a report, and returns the error that gives the exit code.
func (r remote) finish(report folder.Report, err error) error {
	if err != nil && (r.json || len(report.Changes) == 0) {
		return err
	}
	if printErr := show(r, report, nil, r.printChanges); printErr != nil {
		return printErr
	}
	switch {
	case err != nil:
		return err
	case report.Count(folder.Conflict) > 0:
		return fmt.Errorf("%w: %s marked \"conflict\" must be settled", gate.ErrConflict, pathCount(report.Count(folder.Conflict)))
	case report.Count(folder.Failed) > 0:
		return fmt.Errorf("%s marked \"failed\" cannot be synced", pathCount(report.Count(folder.Failed)))
	case report.Count(folder.Reserved) > 0:
		return fmt.Errorf("%w: %s must wait for another agent", gate.ErrReserved, pathCount(report.Count(folder.Reserved)))
	case report.Count(folder.Busy) > 0:
		return fmt.Errorf("%w: %s must wait for a program to close the file", gate.ErrReserved, pathCount(report.Count(folder.Busy)))
	case len(report.Changes) == 0 && !r.json:
		r.note("%s is up to date", r.args[0])
	}
	return nil
}

func pathCount(n int) string {
	if n == 1 {
		return "1 path"
	}
	return fmt.Sprintf("%d paths", n)
}

func (r remote) printChanges(report folder.Report) error {
	var out strings.Builder
	for _, c := range report.Changes {
		line := fmt.Sprintf("%-8s  %s", c.Kind, c.Path)
		if c.Note != "" {
			line += ": " + c.Note
		}
		out.WriteString(strings.ReplaceAll(text.Printable(line), "\n", `\n`) + "\n")
	}
	err := r.print(out.String())
	for _, c := range report.Commits {
		r.note("made %s", c)
	}
	if report.Objection != "" {
		r.note("a sync would be refused, because %s", report.Objection)
	}
	return err
}

func (r remote) printNews(report folder.Report, err error) {
	if len(report.Changes) > 0 {
		_ = show(r, report, nil, r.printChanges) // A watch goes on syncing though nobody reads it.
	}
	if err != nil {
		r.note("turngate: %v", err)
	}
}
