package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/turngate/turngate/cmd/turngate/internal/tune"
	"github.com/turngate/turngate/internal/window"
	"github.com/turngate/turngate/pipeline"
)

// fewFollowUps is how many it takes for the shares to mean much.
const fewFollowUps = 200

// tuning is what `turngate tune` prints.
type tuning struct {
	Messages  int          `json:"messages"`
	FollowUps int          `json:"follow_ups"`
	Settings  []triedQuiet `json:"settings"`
}

type triedQuiet struct {
	Quiet    string  `json:"quiet"`
	Adaptive bool    `json:"adaptive"`
	MeanWait float64 `json:"mean_wait_seconds"`
	Caught   int     `json:"caught"`
	Wasted   int     `json:"wasted"`
}

func tuneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "tune [TRACE]", Short: "Compare fixed and learned windows on your own traffic",
		Long: "Compare fixed and learned windows on the server's stored traffic, or on a trace. QUIET and MAX_WAIT come from the environment.\n" +
			"A trace is a file, or - for standard input, in JSON Lines, a JSON array or CSV with a header. A message is:\n\n  " + tune.ExampleLine +
			"\n\nIts time may also be a Unix time, or a timestamp as Postgres writes it.",
		Example: `  turngate tune --model-time 4s
  TURNGATE_QUIET=1s turngate tune trace.jsonl --windows`,
		Args: cobra.MaximumNArgs(1),
	}
	modelTime := cmd.Flags().Duration("model-time", 2*time.Second, "how long a model call takes")
	onlyWindows := cmd.Flags().Bool("windows", false, "print only the window that ADAPTIVE would choose after each message, in seconds")
	return asClient(cmd, func(ctx context.Context, r remote) error {
		if *modelTime < 0 {
			return errors.New("--model-time is negative; give a duration such as 2s")
		}
		config, err := pipeline.ConfigFromEnv()
		if err != nil {
			return err
		}
		messages, err := r.readTraffic(ctx)
		if err != nil {
			return err
		}
		traffic := tune.Replay(messages)
		if *onlyWindows {
			return r.showWindows(traffic.Windows(*config.Quiet))
		}
		if len(traffic) == 0 {
			return errors.New("there are no messages to replay; let the bot run for a while, or give a trace that has some")
		}
		return show(r, compareWindows(traffic, tune.Setting{Quiet: *config.Quiet, MaxWait: config.MaxWait, ModelTime: *modelTime}), nil, r.printTuning)
	})
}

func (r remote) readTraffic(ctx context.Context) ([]tune.Message, error) {
	if r.arg(0) == "" {
		return tune.ReadStored(ctx, r.Call)
	}
	file, err := r.open(r.arg(0))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return tune.ReadTrace(file)
}

func (r remote) showWindows(windows []time.Duration) error {
	seconds := make([]float64, len(windows))
	for i, w := range windows {
		seconds[i] = float64(w) / float64(time.Second)
	}
	return show(r, seconds, nil, func(seconds []float64) error {
		var lines strings.Builder
		for _, s := range seconds {
			fmt.Fprintf(&lines, "%.3f\n", s)
		}
		return r.print(lines.String())
	})
}

// compareWindows tries the setting's quiet time and some usual ones, each fixed and learned.
func compareWindows(traffic tune.Traffic, setting tune.Setting) tuning {
	quiets := []time.Duration{setting.Quiet, 500 * time.Millisecond, time.Second, 2 * time.Second, 3 * time.Second, 5 * time.Second}
	slices.Sort(quiets)
	t := tuning{Messages: len(traffic), FollowUps: traffic.FollowUps()}
	for _, quiet := range slices.Compact(quiets) {
		for _, adaptive := range []bool{false, true} {
			setting.Quiet, setting.Adaptive = quiet, adaptive
			result := traffic.Try(setting)
			t.Settings = append(t.Settings, triedQuiet{quiet.String(), adaptive, math.Round(result.MeanWait.Seconds()*1000) / 1000, result.Caught, result.Wasted})
		}
	}
	return t
}

func (r remote) printTuning(t tuning) error {
	if t.FollowUps < fewFollowUps {
		defer r.note("With fewer than %d follow-ups, these figures are rough, and little has been learned.", fewFollowUps)
	}
	heading := fmt.Sprintf("Messages: %d. Followed up within %v: %d.\n\n", t.Messages, window.FollowUp, t.FollowUps)
	return r.print(heading + table("QUIET\tADAPTIVE\tMEAN WAIT\tFOLLOW-UPS CAUGHT\tCALLS WASTED", t.Settings, func(s triedQuiet) string {
		return fmt.Sprintf("%s\t%t\t%.2fs\t%d (%.1f%%)\t%d", s.Quiet, s.Adaptive, s.MeanWait, s.Caught, 100*float64(s.Caught)/float64(max(1, t.FollowUps)), s.Wasted)
	}))
}
