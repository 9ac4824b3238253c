package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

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
	build := exec.Command("go", "build", fmt.Sprintf("-race=%t", raceEnabled()), "-o", binary, "../cmd/turngate")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	m.Run()
	return nil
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
