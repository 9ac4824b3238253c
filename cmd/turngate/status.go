package main

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/stream"
)

func statusCommand() *cobra.Command {
	return asClient(&cobra.Command{
		Use: "status", Short: "Show NATS, the backlog, the oldest pending message and the failures",
		Long: "Show NATS, the backlog, the oldest pending message and the failures. Of a server with many bots, it lists them.",
		Example: `  turngate status
  turngate status --bot acme
  TURNGATE_URL=https://bot.example.com turngate status --json`,
		Args: cobra.NoArgs,
	}, func(ctx context.Context, r remote) error {
		status, err := api.Status.Do(ctx, r.Call, struct{}{})
		if err != nil && r.Bot == "" && api.ProblemOf(err).Status == http.StatusNotFound {
			return showBots(ctx, r, err)
		}
		if trouble := troubleOfBot(ctx, r); trouble != "" {
			r.note("%s", trouble)
		}
		return show(r, status, err, func(s admin.Status) error {
			return r.print(describeStatus(s) + describeToday(s.Today) + describeLosses(s))
		})
	})
}

// troubleOfBot returns what the host has against the bot that is named, if the token may ask it.
func troubleOfBot(ctx context.Context, r remote) string {
	if r.Bot == "" {
		return ""
	}
	list, _ := r.Bots(ctx) // A bot's own token is refused.
	for _, b := range list.Bots {
		if b.Name == r.Bot {
			return errorOfBot(b)
		}
	}
	return ""
}

func errorOfBot(b api.BotStatus) string {
	return text.Line(strings.ReplaceAll(b.Error, "\n", "; "), limits.ErrorText)
}

// showBots lists a host's bots. If the URL is not a host's either, it returns the first error.
func showBots(ctx context.Context, r remote, notFound error) error {
	list, err := r.Bots(ctx)
	if err != nil && api.ProblemOf(err).Status == http.StatusNotFound {
		err = notFound
	}
	return show(r, list, err, func(list api.BotList) error {
		return r.print(table("BOT\tSTATE\tERROR", list.Bots, func(b api.BotStatus) string {
			return cell(b.Name) + "\t" + string(b.State) + "\t" + errorOfBot(b)
		}))
	})
}

func describeStatus(s admin.Status) string {
	oldest, failures := "none", fmt.Sprint(s.Failures)
	if s.Oldest != nil {
		oldest = fmt.Sprintf("%v ago, in %s", time.Since(s.Oldest.At).Round(time.Second), cell(s.Oldest.Conversation))
	}
	if s.Failures > 0 {
		failures += "; see `turngate conversation failures`"
	}
	retrying := fmt.Sprint(s.Retrying)
	if s.Retrying > 0 {
		retrying += "; see `turngate conversation ls --state retrying`"
	}
	return fmt.Sprintf(`NATS            %s, version %s, %d of %d replicas current
Namespace       %s
Conversations   %d, in %.1f MB
Backlog         %d
Oldest pending  %s
Failures        %s
Retrying        %s
Waiting         %s
Model           %s
`, cell(s.NATS.Server), s.NATS.Version, s.NATS.Current, s.NATS.Replicas, s.Namespace, s.Conversations, float64(s.NATS.Bytes)/1e6, s.Backlog, oldest, failures, retrying, describeWaiting(s), describeModel(s.Model))
}

func describeWaiting(s admin.Status) string {
	if s.LongestWait == nil {
		return "0"
	}
	return fmt.Sprintf("%d, the longest for %v; see `turngate conversation ls --state waiting`", s.Waiting, time.Since(s.LongestWait.At).Round(time.Second))
}

func describeToday(day *admin.Today) string {
	if day == nil {
		return ""
	}
	tokens := fmt.Sprint(day.Tokens)
	if day.Budget > 0 {
		tokens += fmt.Sprintf(" of %d", day.Budget)
	}
	if day.Budget > 0 && day.Tokens >= day.Budget {
		tokens += "; USED UP, so turns fail until " + localTime(day.Until)
	}
	return "Tokens today    " + tokens + "\n"
}

func describeLosses(s admin.Status) string {
	if len(s.Losses) == 0 {
		return ""
	}
	var lines strings.Builder
	for _, l := range s.Losses {
		fmt.Fprintf(&lines, "DATA LOST       %s (noticed %s)\n", text.Line(l.Description, limits.ErrorText), l.Noticed.Local().Format(time.DateTime))
	}
	return lines.String() + "What to do      " + text.Line(s.Losses[0].Advice, limits.ErrorText) + "\n"
}

func describeModel(m *admin.Model) string {
	if m == nil {
		return "no calls are held back"
	}
	state := m.State
	if !m.Until.IsZero() {
		state += " until " + localTime(m.Until)
	} else if m.State == "limited" {
		state += fmt.Sprintf(" to %g calls a second", m.Rate)
	}
	return strings.TrimSuffix(fmt.Sprintf("%s, with %d turns queued on %s: %s", cell(state), m.Waiting, cell(m.Worker), cell(m.Error)), ": ")
}

type build struct {
	Version string `json:"version"`
	Go      string `json:"go"`
	Format  int    `json:"format"`
}

// thisBuild describes the running binary.
func thisBuild() build {
	b := build{Version: "(devel)", Go: runtime.Version(), Format: stream.Format}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		b.Version = info.Main.Version
	}
	return b
}

func versionCommand() *cobra.Command {
	return asLocal(&cobra.Command{Use: "version", Short: "Show the version, and the format that it stores", Args: cobra.NoArgs}, func(r remote) error {
		return show(r, thisBuild(), nil, func(b build) error {
			return r.print(fmt.Sprintf("turngate %s, built with %s, stores format %d\n", b.Version, b.Go, b.Format))
		})
	})
}
