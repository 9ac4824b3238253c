package main

import (
	"fmt"
	"log/slog"
	"os"
	"time"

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
from TURNGATE_ variables in the environment.`,
		Example: `  turngate serve
  TURNGATE_MODEL_KIND=openai TURNGATE_MODEL_URL=http://127.0.0.1:11434/v1 TURNGATE_MODEL_NAME=llama3.2 turngate serve
  TURNGATE_NATS_URL=nats://a:4222,nats://b:4222,nats://c:4222 TURNGATE_REPLICAS=3 turngate serve`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := pipeline.ConfigFromEnv()
			if err != nil {
				return err
			}
			if config.Logger, err = newLogger(os.Stderr); err != nil {
				return err
			}
			return pipeline.Run(cmd.Context(), config)
		},
	}
}

// newLogger writes for a person on a terminal, and JSON anywhere else.
func newLogger(out *os.File) (*slog.Logger, error) {
	var level slog.Level
	if name := os.Getenv("TURNGATE_LOG_LEVEL"); name != "" && level.UnmarshalText([]byte(name)) != nil {
		return nil, fmt.Errorf("TURNGATE_LOG_LEVEL is %q; set it to debug, info, warn or error", name)
	}
	if !term.IsTerminal(int(out.Fd())) {
		return slog.New(slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level})), nil
	}
	return slog.New(tint.NewTextHandler(out, &tint.Options{Level: level, TimeFormat: time.TimeOnly, NoColor: os.Getenv("NO_COLOR") != ""})), nil
}
