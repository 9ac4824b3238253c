package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"golang.org/x/sync/errgroup"

	"github.com/turngate/turngate/cmd/turngate/internal/demo"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/pipeline"
)

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "demo", Short: "See what turngate does, with no settings and no key"}
	return group(cmd, demoBurstCommand(), demoSeatsCommand(), demoStaleCommand(), &cobra.Command{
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

// comparison is how a naive bot and turngate did in one scene.
type comparison[Score any] struct {
	Naive    Score `json:"naive"`
	Turngate Score `json:"turngate"`
}

// compare plays a scene to both bots at once, beside a temporary pipeline.
func compare[Score any](ctx context.Context, config pipeline.Config, naive, gated func(context.Context, *pipeline.Pipeline) (Score, error)) (c comparison[Score], err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	err = withScratchPipeline(ctx, config, func(p *pipeline.Pipeline) (err error) {
		var beside errgroup.Group
		beside.Go(func() (err error) {
			c.Naive, err = naive(ctx, p)
			return err
		})
		c.Turngate, err = gated(ctx, p)
		return errors.Join(err, beside.Wait())
	})
	return c, err
}

func demoBurstCommand() *cobra.Command {
	return asLocal(&cobra.Command{Use: "burst", Short: "Play the same typing to a naive bot and to turngate, and compare", Args: cobra.NoArgs}, func(r remote) error {
		r.note("Typing four messages to two bots. Both have the same stand-in for a model, which takes %v.\nturngate is real, with a window of %v.\n", demo.ModelTime, demo.Quiet)
		result, err := playBurst(r.cmd.Context())
		return show(r, result, err, r.printBurst)
	})
}

func playBurst(ctx context.Context) (comparison[demo.Score], error) {
	chat := demo.NewChat()
	naive := func(ctx context.Context, _ *pipeline.Pipeline) (demo.Score, error) { return demo.PlayNaive(ctx) }
	gated := func(ctx context.Context, p *pipeline.Pipeline) (demo.Score, error) {
		return chat.Play(ctx, func(id, text string) error {
			_, err := p.Send(ctx, "ann", ingest.Message{ID: id, Text: text})
			return err
		})
	}
	return compare(ctx, pipeline.Config{Model: chat, Receiver: chat, Quiet: new(demo.Quiet)}, naive, gated)
}

func (r remote) printBurst(c comparison[demo.Score]) error {
	var rows []string
	for i := range max(len(c.Naive.Lines), len(c.Turngate.Lines)) {
		rows = append(rows, lineAt(c.Naive.Lines, i)+"\t"+lineAt(c.Turngate.Lines, i))
	}
	rows = append(rows, "\t",
		fmt.Sprintf("replies        %d\treplies        %d", c.Naive.Replies, c.Turngate.Replies),
		fmt.Sprintf("stale replies  %d\tstale replies  %d", c.Naive.Stale, c.Turngate.Stale),
		fmt.Sprintf("model calls    %d\tmodel calls    %d", c.Naive.Calls, c.Turngate.Calls))
	return r.print(table("A NAIVE BOT\tTURNGATE", rows, verbatim))
}

func lineAt(lines []demo.Line, i int) string {
	if i >= len(lines) {
		return ""
	}
	line, speaker := lines[i], "Ann"
	if line.Bot {
		speaker = "bot"
	}
	if line.Stale {
		line.Text += " (stale)"
	}
	return fmt.Sprintf("%.1fs %s: %s", line.Seconds, speaker, line.Text)
}

func demoSeatsCommand() *cobra.Command {
	return asLocal(&cobra.Command{Use: "seats", Short: "Have twenty people ask a naive bot and turngate for three seats, and compare", Args: cobra.NoArgs}, func(r remote) error {
		r.note(`%d people ask for %d seats, %v apart. Both bots read the list, and ask the same stand-in
for a model, which takes %v. The naive bot then adds the name and replies. turngate
commits the name with the reply, and drafts again if the list has changed.
`, demo.People, demo.Seats, demo.ArrivalGap, demo.SeatModelTime)
		result, err := playSeats(r.cmd.Context())
		return show(r, result, err, r.printSeats)
	})
}

func playSeats(ctx context.Context) (comparison[demo.Seating], error) {
	naiveOffice, office := demo.NewBoxOffice("naive.txt"), demo.NewBoxOffice("turngate.txt")
	naive := func(ctx context.Context, p *pipeline.Pipeline) (demo.Seating, error) {
		return naiveOffice.Play(ctx, p.Gate(), naiveOffice.AnswerNaively)
	}
	gated := func(ctx context.Context, p *pipeline.Pipeline) (demo.Seating, error) {
		return office.Play(ctx, p.Gate(), func(ctx context.Context, person string) error {
			_, err := p.Send(ctx, person, ingest.Message{Text: "A seat, please."})
			return err
		})
	}
	return compare(ctx, pipeline.Config{Model: office, Receiver: office, Quiet: new(time.Duration(0))}, naive, gated)
}

func (r remote) printSeats(s comparison[demo.Seating]) error {
	return r.print(table("\tA NAIVE BOT\tTURNGATE", []string{
		fmt.Sprintf("replies\t%d\t%d", s.Naive.Replies, s.Turngate.Replies),
		fmt.Sprintf("told \"yours\"\t%d\t%d", len(s.Naive.Promised), len(s.Turngate.Promised)),
		fmt.Sprintf("names on the list\t%d\t%d", len(s.Naive.Listed), len(s.Turngate.Listed)),
		fmt.Sprintf("broken promises\t%d\t%d", s.Naive.Broken, s.Turngate.Broken),
		fmt.Sprintf("model calls\t%d\t%d", s.Naive.Calls, s.Turngate.Calls),
	}, verbatim))
}
