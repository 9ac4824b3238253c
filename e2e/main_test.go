package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/turngate/turngate/internal/testkit"
	_ "github.com/turngate/turngate/pipeline" // So that a change to the service outdates cached results.
)

// natsConfigEnv makes the test binary a NATS server, so that one can be killed or frozen.
const natsConfigEnv = "E2E_NATS_CONFIG"

var binary string

func TestMain(m *testing.M) {
	run := func() error { return runTests(m) }
	if config := os.Getenv(natsConfigEnv); config != "" {
		run = func() error { return runNATS(config) }
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	dir, err := os.MkdirTemp("", "turngate-e2e")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary = filepath.Join(dir, "turngate")
	build := exec.Command("go", "build", "-ldflags=-s -w", fmt.Sprintf("-race=%t", raceEnabled()), "-o", binary, "../cmd/turngate")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	testkit.Overlap(100) // The limit that matters is that of besideChaos.
	m.Run()
	return nil
}

var slots = make(chan struct{}, max(4, runtime.GOMAXPROCS(0)))

// besideChaos is t.Parallel for a few tests at a time. The longest tests do not queue with
// them, because they take as long as all of them together and so must start at once.
func besideChaos(t *testing.T) {
	t.Parallel()
	slots <- struct{}{}
	t.Cleanup(func() { <-slots })
}

func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func runNATS(config string) error {
	options, err := server.ProcessConfigFile(config)
	if err != nil {
		return err
	}
	node, err := server.NewServer(options)
	if err != nil {
		return err
	}
	node.ConfigureLogger()
	node.Start()
	node.WaitForShutdown()
	return nil
}
