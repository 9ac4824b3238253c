package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// startTime is how long a server may take to become ready.
const startTime = 30 * time.Second

// server is a process that is being measured.
type server struct{ cmd *exec.Cmd }

// start runs a server until a URL answers. Its output goes to a file, which is shown if it never does.
func start(ctx context.Context, cmd *exec.Cmd, logPath, readyURL string) (server, error) {
	if isReady(ctx, readyURL) {
		return server{}, fmt.Errorf("another server answers at %s; choose another -port", readyURL)
	}
	log, err := os.Create(logPath)
	if err != nil {
		return server{}, err
	}
	defer func() { _ = log.Close() }()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return server{}, err
	}
	s := server{cmd}
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	for !isReady(ctx, readyURL) {
		if ctx.Err() != nil {
			s.stop()
			output, _ := os.ReadFile(logPath)
			return server{}, fmt.Errorf("%s did not start:\n%s", cmd.Path, output)
		}
		time.Sleep(100 * time.Millisecond)
	}
	return s, nil
}

func isReady(ctx context.Context, url string) bool {
	answer, err := send(ctx, http.MethodGet, url, nil, nil)
	return err == nil && answer.status == http.StatusOK
}

func (s server) stop() {
	_ = s.cmd.Process.Signal(syscall.SIGTERM) // It may have ended already.
	_ = s.cmd.Wait()
}

// cpu returns how long the server's threads have run so far. The scheduler counts that in nanoseconds, and not in ticks.
func (s server) cpu() (total time.Duration, _ error) {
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
