package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
)

// process is a child that can be killed, frozen and started again.
type process struct {
	t         *testing.T
	argv, env []string
	log       string
	cmd       *exec.Cmd
	exited    chan struct{}
}

func spawn(t *testing.T, name string, env []string, argv ...string) *process {
	p := &process{t: t, argv: argv, env: env, log: filepath.Join(t.TempDir(), name+".log")}
	p.start()
	t.Cleanup(func() {
		p.kill()
		output := p.output()
		if _, race, found := strings.Cut(output, "DATA RACE"); found {
			race, _, _ = strings.Cut(race, "==================")
			t.Logf("%s had a data race:%s", name, race)
			if argv[0] == binary { // A NATS node runs none of turngate's code.
				t.Fail()
			}
		}
		if t.Failed() {
			t.Logf("the end of %s's log:\n%s", name, output[max(0, len(output)-6000):])
		}
	})
	return p
}

// environ leaves out the settings of whoever runs the tests.
func environ(extra ...string) []string {
	return append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "TURNGATE_") }), extra...)
}

func (p *process) start() {
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	testkit.OK(p.t, err)
	cmd, exited := exec.Command(p.argv[0], p.argv[1:]...), make(chan struct{})
	cmd.Env, cmd.Stdout, cmd.Stderr = environ(p.env...), log, log
	testkit.OK(p.t, cmd.Start())
	testkit.OK(p.t, log.Close())
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
}

func (p *process) signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) }

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.exited
}

func (p *process) exitCode() int {
	testkit.Receive(p.t, p.exited)
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) output() string {
	data, _ := os.ReadFile(p.log)
	return string(data)
}
