package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/turngate/turngate/cmd/turngate/internal/demo"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/pipeline"
)

type comparison struct {
	Naive    demo.Score `json:"naive"`
	Turngate demo.Score `json:"turngate"`
}

func demoBurstCommand() *cobra.Command {
	return asLocal(&cobra.Command{Use: "burst", Short: "Play the same typing to a naive bot and to turngate, and compare", Args: cobra.NoArgs}, func(r remote) error {
		r.note("Typing four messages to two bots. Both have the same stand-in for a model, which takes %v.\nturngate is real, with a window of %v.\n", demo.ModelTime, demo.Quiet)
		result, err := playBurst(r.cmd.Context())
		return show(r, result, err, func(c comparison) error { return r.print(c.sideBySide()) })
	})
}

func playBurst(ctx context.Context) (c comparison, err error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	chat := demo.NewChat()
	err = withScratchPipeline(ctx, pipeline.Config{Model: chat, Receiver: chat, Quiet: new(demo.Quiet)}, func(p *pipeline.Pipeline) (err error) {
		var naive errgroup.Group
		naive.Go(func() (err error) {
			c.Naive, err = demo.PlayNaive(ctx)
			return err
		})
		c.Turngate, err = chat.Play(ctx, func(id, text string) error {
			_, err := p.Send(ctx, "ann", ingest.Message{ID: id, Text: text})
			return err
		})
		return errors.Join(err, naive.Wait())
	})
	return c, err
}

func (c comparison) sideBySide() string {
	var rows []string
	for i := range max(len(c.Naive.Lines), len(c.Turngate.Lines)) {
		rows = append(rows, lineAt(c.Naive.Lines, i)+"\t"+lineAt(c.Turngate.Lines, i))
	}
	rows = append(rows, "\t",
		fmt.Sprintf("replies        %d\treplies        %d", c.Naive.Replies, c.Turngate.Replies),
		fmt.Sprintf("stale replies  %d\tstale replies  %d", c.Naive.Stale, c.Turngate.Stale),
		fmt.Sprintf("model calls    %d\tmodel calls    %d", c.Naive.Calls, c.Turngate.Calls))
	return table("A NAIVE BOT\tTURNGATE", rows, func(row string) string { return row })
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
