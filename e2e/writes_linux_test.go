package e2e

import (
	"golang.org/x/sys/unix"

	"github.com/turngate/turngate/internal/testkit"
)

// failWrites makes every write to a file fail, until mend is called or the process ends.
func (p *process) failWrites() (mend func()) {
	var before unix.Rlimit
	pid := p.cmd.Process.Pid
	testkit.OK(p.t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &before))
	testkit.OK(p.t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: before.Max}, nil))
	return func() { testkit.OK(p.t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &before, nil)) }
}
