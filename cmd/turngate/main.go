// Command turngate runs the service, and talks to one that is running.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/kit/text"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "turngate:", text.Printable(api.ProblemOf(err).Text()))
		os.Exit(exitCode(err))
	}
}

// Exit codes that a script can act on.
const (
	exitFailure  = 1
	exitConflict = 3
	exitNotFound = 4
	exitReserved = 5
)

func exitCode(err error) int {
	switch {
	case errors.Is(err, gate.ErrConflict):
		return exitConflict
	case errors.Is(err, gate.ErrReserved):
		return exitReserved
	case api.ProblemOf(err).Status == http.StatusNotFound:
		return exitNotFound
	default:
		return exitFailure
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	root := &cobra.Command{
		Use:   "turngate",
		Short: "One fresh reply for each burst of chat messages, and documents that agents can share",
		Example: `  turngate demo burst    see the problem, and the cure
  turngate demo seats    see twenty people ask for three seats
  turngate demo stale    see which summaries a changed note has outdated
  turngate serve         run it, with the console at http://127.0.0.1:8080
  turngate chat          type a burst
  turngate status        see what is waiting`,
		Version:          thisBuild().Version,
		PersistentPreRun: warnOfMisspelt,
		SilenceUsage:     true,
		SilenceErrors:    true,
	}
	root.AddCommand(serveCommand(), chatCommand(), conversationCommand(), docCommand(), mcpCommand(), demoCommand(),
		statusCommand(), tuneCommand(), configCommand(), benchCommand(), versionCommand())
	return root.ExecuteContext(ctx)
}
