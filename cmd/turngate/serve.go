package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/lmittmann/tint"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/turngate/turngate/pipeline"
)

func serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run a worker and its HTTP API",
		Long: `Run a worker and its HTTP API.

With no settings it starts an embedded NATS server on 127.0.0.1:4222, keeps its
data in ./turngate-data, listens on 127.0.0.1:8080, and echoes. Settings come
from TURNGATE_ variables in the environment; "turngate config" lists them.

With TURNGATE_BOTS it runs a bot for each file NAME.env in that folder, under
/bots/NAME. It follows changes to the folder, and SIGHUP applies them at once.`,
		Example: `  turngate serve
  llama-server -m SmolLM2-135M-Instruct-Q8_0.gguf --port 8081 &
  TURNGATE_MODEL_KIND=openai TURNGATE_MODEL_URL=http://127.0.0.1:8081/v1 TURNGATE_MODEL_NAME=smollm2 turngate serve
  TURNGATE_NATS_URL=nats://a:4222,nats://b:4222,nats://c:4222 TURNGATE_REPLICAS=3 turngate serve`,
		Args:             cobra.NoArgs,
		PersistentPreRun: func(*cobra.Command, []string) {}, // Its warnings go to the log.
		RunE: func(cmd *cobra.Command, _ []string) error {
			logs, err := loggingFromEnv()
			if err != nil {
				return err
			}
			logger := newLogger(os.Stderr, logs.Level)
			for _, remark := range misspelt() {
				logger.Warn(remark)
			}
			config, err := pipeline.ConfigFromEnv()
			if err != nil {
				return err
			}
			config.Logger = logger
			keepWithinMemoryCap(memlimit.FromCgroup, logger)
			paceCollector()
			runtime.MemProfileRate = 0 // NATS links the profiler, so Go would sample allocations that nobody can ask for.
			if config.Bots != "" {
				return serveBots(cmd.Context(), config)
			}
			return pipeline.Run(cmd.Context(), config)
		},
	}
}

// serveBots is [pipeline.Run], with a reload at each SIGHUP.
func serveBots(ctx context.Context, config pipeline.Config) error {
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP) // It comes first, since the signal would otherwise end a process that is starting.
	host, err := pipeline.StartHost(ctx, config)
	if errors.Is(err, context.Canceled) {
		return nil
	}
	if err != nil {
		return err
	}
	go func() {
		for range hangUps {
			if err := host.Reload(); err != nil {
				config.Logger.Warn("the bots stay as they are", "error", err)
			}
		}
	}()
	go returnMemoryInLulls(ctx)
	return host.Wait(ctx)
}

type logging struct {
	Level slog.Level `envconfig:"TURNGATE_LOG_LEVEL"`
}

func loggingFromEnv() (l logging, err error) {
	if name := os.Getenv("TURNGATE_LOG_LEVEL"); name != "" && l.Level.UnmarshalText([]byte(name)) != nil {
		err = fmt.Errorf("TURNGATE_LOG_LEVEL is %q; set it to debug, info, warn or error", name)
	}
	return l, err
}

// newLogger writes for a person on a terminal, and JSON anywhere else.
func newLogger(out *os.File, level slog.Level) *slog.Logger {
	if !term.IsTerminal(int(out.Fd())) {
		return slog.New(slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level}))
	}
	return slog.New(tint.NewTextHandler(out, &tint.Options{Level: level, TimeFormat: time.TimeOnly, NoColor: os.Getenv("NO_COLOR") != ""}))
}
