// Package process runs the servers that the benchmarks measure. It reads their use of CPU and memory from /proc, so it needs Linux.
package process

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/turngate/turngate/benchmarks/internal/web"
)

// startTime is how long a server may take to become ready.
const startTime = 30 * time.Second

// Server is a process that is being measured.
type Server struct{ cmd *exec.Cmd }

// Start runs a server until each URL has answered, or for tcp:// has taken a connection.
// Its output goes to a file, which is shown if it never does.
func Start(ctx context.Context, cmd *exec.Cmd, logPath string, readyURLs ...string) (Server, error) {
	if isReady(ctx, readyURLs[0]) {
		return Server{}, fmt.Errorf("another server answers at %s; choose another -port", readyURLs[0])
	}
	log, err := os.Create(logPath)
	if err != nil {
		return Server{}, err
	}
	defer func() { _ = log.Close() }()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return Server{}, err
	}
	s := Server{cmd}
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	for len(readyURLs) > 0 {
		if isReady(ctx, readyURLs[0]) {
			readyURLs = readyURLs[1:]
			continue
		}
		if ctx.Err() != nil {
			s.Stop()
			output, _ := os.ReadFile(logPath)
			return Server{}, fmt.Errorf("%s did not start:\n%s", cmd.Path, output)
		}
		time.Sleep(100 * time.Millisecond)
	}
	return s, nil
}

func isReady(ctx context.Context, url string) bool {
	if address, isPlain := strings.CutPrefix(url, "tcp://"); isPlain {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		return err == nil && conn.Close() == nil
	}
	_, err := web.Get(ctx, url)
	return err == nil
}

// Stop returns once the server has ended.
func (s Server) Stop() {
	_ = s.cmd.Process.Signal(syscall.SIGTERM) // It may have ended already.
	_ = s.cmd.Wait()
}

// CPU returns how long the server's threads have run so far. The scheduler counts that in nanoseconds, and not in ticks.
func (s Server) CPU() (total time.Duration, _ error) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", s.cmd.Process.Pid)) // The pattern is well formed.
	for _, name := range threads {
		var ran time.Duration
		stat, _ := os.ReadFile(name) // A thread may just have ended.
		_, _ = fmt.Sscan(string(stat), &ran)
		total += ran
	}
	if total == 0 {
		return 0, errors.New("/proc does not show the server's CPU time")
	}
	return total, nil
}

// Memory returns the bytes that the server has resident now.
func (s Server) Memory() (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	var kib int64
	_, resident, _ := strings.Cut(string(status), "VmRSS:")
	_, err = fmt.Sscan(resident, &kib)
	return kib << 10, err
}
