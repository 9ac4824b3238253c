package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/turngate/turngate/cmd/turngate/internal/demo"
	"github.com/turngate/turngate/pipeline"
)

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "demo", Short: "See what turngate does, with no settings and no key"}
	return group(cmd, demoBurstCommand(), demoSeatsCommand(), &cobra.Command{
		Use: "agents", Short: "Have five agents share one document under each policy, and measure the result", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withScratchPipeline(cmd.Context(), pipeline.Config{DocsUngated: []string{demo.Ungated}}, func(p *pipeline.Pipeline) error {
				return demoAgents(cmd, p)
			})
		},
	})
}

func demoAgents(cmd *cobra.Command, p *pipeline.Pipeline) error {
	const trials = 1000
	rows, err := demo.Policies(cmd.Context(), p.Gate())
	if err != nil {
		return err
	}
	lost, err := demo.LostWrites(cmd.Context(), p.Gate(), trials)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), `Five agents each read one plan, add their part and write it back. A unit is one
generation, by a stand-in for a model. The gate and its storage are real.

%s
Two ungated agents, with a coin choosing who steps, lost a write in %d of %d trials (%.0f%%).
`, table("POLICY\tSURVIVED\tUNITS\tREFUSALS", rows, func(r demo.Row) string {
		return fmt.Sprintf("%s\t%d of %d\t%d\t%d", r.Policy, r.Survived, demo.Agents, r.Units, r.Refusals)
	}), lost, trials, 100*float64(lost)/trials)
	return err
}

// withScratchPipeline runs a temporary pipeline with no listeners.
func withScratchPipeline(ctx context.Context, config pipeline.Config, use func(*pipeline.Pipeline) error) (err error) {
	if config.DataDir, err = os.MkdirTemp("", "turngate-demo"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(config.DataDir)) }()
	config.Sync = "1h"
	config.Logger = slog.New(slog.DiscardHandler)
	p, err := pipeline.Start(ctx, config)
	if err != nil {
		return err
	}
	return errors.Join(use(p), p.Close())
}
