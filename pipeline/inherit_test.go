package pipeline_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

// inherit returns the settings of a bot with a file, under a host whose model has no name.
func inherit(t *testing.T, file string) (pipeline.Config, error) {
	t.Helper()
	host := pipeline.Config{
		Bots: t.TempDir(), Token: hostToken, Quiet: new(time.Second), SystemPrompt: "Be brief.",
		ModelKind: "openai", ModelURL: "https://models.example/v1", ModelAPIKey: "model key",
		TranscribeURL: "https://voice.example/v1", TranscribeAPIKey: "voice key",
		WebhookURL: "https://host.example", EventsURL: "https://host.example", TelegramToken: "1:host", TelegramAllow: []string{"7"},
	}
	testkit.OK(t, os.WriteFile(filepath.Join(host.Bots, "acme.env"), []byte("TURNGATE_MODEL_NAME=small\n"+file), 0o600))
	config, err := host.BotConfig("acme")
	if *host.Quiet != time.Second {
		t.Errorf("the file has changed the host's window to %v", *host.Quiet)
	}
	return config, err
}

func TestABotInheritsAllButChannelsReceiversAndTokens(t *testing.T) {
	t.Parallel()
	c := must(inherit(t, "TURNGATE_QUIET=0s\nTURNGATE_WHATSAPP_TOKEN=a\nTURNGATE_WHATSAPP_APP_SECRET=b\nTURNGATE_ALLOWED_ORIGINS=*"))
	if c.Namespace != "acme" || *c.Quiet != 0 || c.SystemPrompt != "Be brief." || c.DedupeWindow != 7*24*time.Hour ||
		c.Token+c.WebhookURL+c.EventsURL+c.TelegramToken != "" || c.TelegramAllow != nil {
		t.Errorf("got %+v", c)
	}
}

func TestAHostsKeyGoesOnlyToItsOwnURL(t *testing.T) {
	t.Parallel()
	for file, want := range map[string][2]string{
		"TURNGATE_MODEL_URL=https://models.example/v1/":                       {"model key", "voice key"},
		"TURNGATE_MODEL_URL=https://models.example/theirs":                    {"", "voice key"},
		"TURNGATE_MODEL_URL=https://acme.example\nTURNGATE_MODEL_API_KEY=own": {"own", "voice key"},
		"TURNGATE_TRANSCRIBE_URL=https://acme.example":                        {"model key", ""},
	} {
		if c := must(inherit(t, file)); [2]string{c.ModelAPIKey, c.TranscribeAPIKey} != want {
			t.Errorf("%q: got the keys %q and %q", file, c.ModelAPIKey, c.TranscribeAPIKey)
		}
	}
}

func TestAWrongFileNamesItsLine(t *testing.T) {
	t.Parallel()
	for line, fix := range map[string]string{
		"TURNGATE_QUIET=2":            "a duration with its unit",
		"TURNGATE_CONCURRENCY=0":      "between 1 and",
		"TURNGATE_QIET=1s":            "TURNGATE_QIET is not a setting",
		"QUIET=1s":                    "begin with TURNGATE_",
		"TURNGATE_DATA_DIR=elsewhere": "for the whole process",
		"TURNGATE_LOG_LEVEL=debug":    "for the whole process",
		"TURNGATE_NAMESPACE=globex":   "the name of its file",
		"TURNGATE_TOKEN=" + hostToken: "opens every bot",
	} {
		_, err := inherit(t, line)
		expectError(t, err, "acme.env: line 2: ", fix)
	}
}

func TestOnlyOneBotHasAToken(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		const telegram = "TURNGATE_TELEGRAM_TOKEN=1:a\nTURNGATE_TELEGRAM_WEBHOOK_SECRET=b\nTURNGATE_TELEGRAM_API_URL=http://127.0.0.1:1"
		h := startHost(t, map[string]string{"a.env": "TURNGATE_TOKEN=one", "b.env": "TURNGATE_TOKEN=two", "c.env": telegram, "d.env": telegram})
		h.expectBot("c", api.BotFailed, "TURNGATE_TELEGRAM_TOKEN: it is also that of the bot d")
		h.expectBot("d", api.BotFailed, "TURNGATE_TELEGRAM_TOKEN: it is also that of the bot c")

		h.write("a.env", "TURNGATE_TOKEN=two")
		h.write("b.env", "TURNGATE_TOKEN=one")
		testkit.OK(t, h.Reload())
		testkit.Settle()
		h.call("two", "GET", "/bots/a/v1/status", "").expect(t, 200, `"namespace":"a"`)
		h.call("two", "GET", "/bots/b/v1/status", "").expect(t, 401, "TURNGATE_TOKEN")
	})
}

func TestABotThatCannotStartIsTriedAgain(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		h := startHost(t, nil)
		testkit.OK(t, h.Set(t.Context(), "acme", saying("from acme")))
		js := testkit.Connect(t, "", h.InProcess()...)
		must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "GLOBEX_CHAT", Subjects: []string{"in.the.way"}}))
		expectError(t, h.Set(t.Context(), "globex", saying("from globex")), "not made for this namespace")
		h.expectBot("globex", api.BotFailed, "GLOBEX_CHAT")
		h.call("", "GET", "/bots/globex/readyz", "").expect(t, 503, "not running")
		h.call("", "GET", "/readyz", "").expect(t, 200, "ok")
		h.ask(hostToken, "acme", "hi").expect(t, 200, "from acme")

		testkit.OK(t, js.DeleteStream(t.Context(), "GLOBEX_CHAT"))
		h.expectBot("globex", api.BotReady, "")
		h.ask(hostToken, "globex", "hi").expect(t, 200, "from globex")
	})
}

func TestAHostSaysWhatIsInTheWay(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testkit.OK(t, os.WriteFile(filepath.Join(dir, "acme.env"), nil, 0o600))
	guarded := pipelinetest.Start(t, pipeline.Config{Token: hostToken})
	for fix, config := range map[string]pipeline.Config{
		"TURNGATE_BOTS":        {Bots: filepath.Join(dir, "missing")},
		"TURNGATE_CONCURRENCY": {Bots: dir, Concurrency: -1},
		"its credentials":      {Bots: dir, NATSURL: guarded.NATSURL()},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
		config.Logger = slog.New(slog.DiscardHandler)
		expectError(t, pipeline.Run(ctx, config), fix)
		cancel()
	}
}
