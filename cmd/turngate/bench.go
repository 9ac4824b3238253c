package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/cmd/turngate/internal/bench"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/store"
	"github.com/turngate/turngate/pipeline"
)

// benchMessages bounds the memory of a run, which keeps about 60 bytes for each.
const benchMessages = 10_000_000

// benchReply is well under the limit of a reply.
const benchReply = 200_000

var longLoad = map[string]string{"conversations": "200", "turns": "40", "reply-bytes": "1000"}

func benchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure turns on your own NATS, and check that each message is answered once",
		Long: `Measure turns on your own NATS, and check that each message is answered once.

It runs workers of its own with a stand-in for a model, in a new namespace that
it removes afterwards. It takes TURNGATE_NATS_URL, its credentials and domain,
TURNGATE_REPLICAS and TURNGATE_MAX_STORAGE_MB. Without a URL it runs an embedded
server in a temporary folder, with TURNGATE_SYNC. It loads that NATS fully.`,
		Example: `  turngate bench
  turngate bench --long
  TURNGATE_NATS_URL=nats://a:4222 TURNGATE_REPLICAS=3 turngate bench --conversations 20000 --model-time 1s`,
		Args: cobra.NoArgs,
	}
	var load bench.Load
	flags := cmd.Flags()
	flags.IntVar(&load.Conversations, "conversations", 5000, "how many there are")
	flags.IntVar(&load.Turns, "turns", 1, "bursts in each conversation")
	flags.IntVar(&load.Burst, "burst", 3, "messages in each burst")
	flags.IntVar(&load.Producers, "producers", 64, "bursts being sent at once")
	flags.DurationVar(&load.Quiet, "quiet", 200*time.Millisecond, "the window")
	flags.DurationVar(&load.ModelTime, "model-time", 0, "how long the model takes")
	flags.IntVar(&load.ReplyBytes, "reply-bytes", 0, "the least size of a reply")
	long := flags.Bool("long", false, "change the defaults to 200 conversations of 40 turns, with replies of 1,000 bytes")
	workers := flags.Int("workers", 2, "how many run, each with TURNGATE_CONCURRENCY model calls")
	return asLocal(cmd, func(r remote) error {
		for name, value := range longLoad {
			if *long && !flags.Changed(name) {
				_ = flags.Set(name, value) // Each is a number.
			}
		}
		total := float64(load.Conversations) * float64(load.Turns) * float64(load.Burst)
		if min(load.Conversations, load.Turns, load.Burst, load.Producers, *workers) < 1 || total > benchMessages || min(load.Quiet, load.ModelTime) < 0 || load.ReplyBytes < 0 || load.ReplyBytes > benchReply {
			return fmt.Errorf("give counts of 1 or more, no negative time, replies of up to %d bytes, and at most %d messages in all", benchReply, benchMessages)
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP) // A dropped terminal must not leave the namespace behind.
		defer stop()
		paceCollector()
		run := bench.New(load)
		var result bench.Result
		err := withBenchWorkers(ctx, r, run, *workers, func(senders []bench.Sender, operator *admin.Admin) (err error) {
			defer showProgress(r, run, int(total))()
			result, err = run.Play(ctx, senders)
			if ctx.Err() != nil {
				result = bench.Result{}
				return errors.New("interrupted; there is no result")
			}
			if status, err := operator.Status(ctx); err == nil {
				result.ChatBytes = status.NATS.Bytes / uint64(max(result.Replies, 1))
			}
			return err
		})
		if result.Messages == 0 {
			return err
		}
		return errors.Join(show(r, result, nil, func(b bench.Result) error { return r.print(describeBench(b)) }), err)
	})
}

func withBenchWorkers(ctx context.Context, r remote, run *bench.Run, n int, use func([]bench.Sender, *admin.Admin) error) (err error) {
	env, err := pipeline.ConfigFromEnv()
	if err != nil {
		return err
	}
	config := pipeline.Config{
		NATSURL: env.NATSURL, NATSDomain: env.NATSDomain, NATSCreds: env.NATSCreds, NATSCA: env.NATSCA, NATSCert: env.NATSCert, NATSKey: env.NATSKey,
		Replicas: env.Replicas, Sync: env.Sync, Concurrency: env.Concurrency, Namespace: "bench-" + strings.ToLower(rand.Text()[:10]),
		Model: run, Receiver: run, Quiet: &run.Quiet, MaxWait: max(10*run.Quiet, time.Second), ModelTimeout: run.ModelTime + time.Minute,
		MaxStorageMB: env.MaxStorageMB, MaxRate: -1, MaxPending: -1,
		DrainTimeout: time.Millisecond, Logger: newLogger(os.Stderr, slog.LevelWarn),
	}
	cleanUp, err := prepareBench(ctx, &config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cleanUp()) }()
	r.note("Running in the namespace %s.", config.Namespace)
	var senders []bench.Sender
	var operator *admin.Admin
	for range n {
		p, startErr := pipeline.Start(ctx, config)
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, p.Close()) }()
		operator = p.Admin()
		senders = append(senders, p.Send)
		if config.NATSURL == "" {
			config.NATSURL = strings.Replace(p.NATSURL(), "://", "://"+config.Token+"@", 1)
		}
	}
	return use(senders, operator)
}

// prepareBench checks that NATS answers, since a worker would wait for ever, and returns a clean-up.
func prepareBench(ctx context.Context, c *pipeline.Config) (cleanUp func() error, err error) {
	if c.NATSURL == "" {
		c.NATSAddr, c.Token = "127.0.0.1:0", rand.Text()
		c.DataDir, err = os.MkdirTemp("", "turngate-bench")
		return func() error { return os.RemoveAll(c.DataDir) }, err
	}
	conn, err := nats.Connect(c.NATSURL, store.Credentials{Creds: c.NATSCreds, CA: c.NATSCA, Cert: c.NATSCert, Key: c.NATSKey}.Options()...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w; check TURNGATE_NATS_URL and its credentials", err)
	}
	return func() error {
		defer conn.Close()
		js, err := store.InDomain(conn, c.NATSDomain)
		if err != nil {
			return err
		}
		return store.Remove(context.WithoutCancel(ctx), js, names.Namespace(c.Namespace))
	}, nil
}

func showProgress(r remote, run *bench.Run, total int) (stop func()) {
	ticker, stopped := time.NewTicker(time.Second), make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				stored, answered := run.Progress()
				r.note("%d of %d messages stored, %d answered", stored, total, answered)
			case <-stopped:
				return
			}
		}
	}()
	return func() { stopped <- struct{}{} }
}

func describeBench(b bench.Result) string {
	row := func(name string, p bench.Percentiles) string {
		return fmt.Sprintf("%s\t%.1f\t%.1f\t%.1f\t%.1f", name, p.P50, p.P90, p.P99, p.Max)
	}
	verdict := "Every message was answered once."
	if b.Unanswered+b.Doubled > 0 {
		verdict = fmt.Sprintf("%d messages were not answered, and %d were answered twice.", b.Unanswered, b.Doubled)
	}
	return fmt.Sprintf("%d messages, %d replies and %d model calls in %.1f s: %.0f turns a second.\nA turn adds %.1f KB to the chat stream.\n\n%s\n%s\n",
		b.Messages, b.Replies, b.ModelCalls, b.Seconds, b.TurnsPerSecond, float64(b.ChatBytes)/1000,
		table("MILLISECONDS\tP50\tP90\tP99\tMAX", []string{row("to store a message", b.Stored), row("last message to reply", b.Wait)}, verbatim), verdict)
}
