package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/turngate/turngate/benchmarks/internal/process"
	"github.com/turngate/turngate/benchmarks/internal/web"
)

// bot is a turngate with one conversation.
type bot struct {
	settings
	server   process.Server
	dir, url string
	env      []string
}

func startBot(ctx context.Context, s settings, env ...string) (*bot, error) {
	dir, err := os.MkdirTemp("", "turngate-bill-")
	if err != nil {
		return nil, err
	}
	b := &bot{settings: s, dir: dir, url: fmt.Sprint("http://127.0.0.1:", s.port), env: env}
	if err := b.start(ctx); err != nil {
		_ = os.RemoveAll(dir)
		return nil, err
	}
	return b, nil
}

// start keeps the server that has stopped if no new one starts, so that the bot can still be closed.
func (b *bot) start(ctx context.Context) error {
	cmd := exec.Command(b.turngate, "serve")
	cmd.Env = append([]string{
		fmt.Sprint("TURNGATE_HTTP_ADDR=127.0.0.1:", b.port),
		fmt.Sprint("TURNGATE_NATS_ADDR=127.0.0.1:", b.port+1),
		"TURNGATE_DATA_DIR=" + filepath.Join(b.dir, "data"),
		"TURNGATE_MODEL_NAME=model",
		"TURNGATE_MODEL_API_KEY=key",
		"TURNGATE_QUIET=150ms",
		"TURNGATE_LOOP_LIMIT=-1",
	}, b.env...)
	server, err := process.Start(ctx, cmd, filepath.Join(b.dir, "log"), b.url+"/readyz")
	if err == nil {
		b.server = server
	}
	return err
}

func (b *bot) restart(ctx context.Context) error {
	b.server.Stop()
	return b.start(ctx)
}

func (b *bot) close() {
	b.server.Stop()
	_ = os.RemoveAll(b.dir)
}

// ask sends a burst, and waits for its reply.
func (b *bot) ask(ctx context.Context, burst ...string) error {
	for i, text := range burst {
		url, want := b.url+"/v1/conversations/ann/messages", http.StatusAccepted
		if i == len(burst)-1 {
			url, want = url+"?wait=60s", http.StatusOK
		}
		answer, err := web.Post(ctx, http.DefaultClient, url, fmt.Sprintf(`{"text":%q}`, text), want)
		if err != nil {
			return err
		}
		if i == len(burst)-1 && !strings.Contains(answer, `"replied"`) {
			return fmt.Errorf("a turn got no reply: %.300s", answer)
		}
	}
	return nil
}
