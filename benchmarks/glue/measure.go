package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/turngate/turngate/benchmarks/internal/process"
)

const (
	workers = 2
	// settleTime lets a system finish its bookkeeping after the last reply, and lets a repeated reply arrive.
	settleTime = 300 * time.Millisecond
)

// rig is one system that is running for one load, with fresh data.
type rig struct {
	settings
	load       load
	dataDir    string
	outside    *outside
	servers    []process.Server // The first is the store.
	workerURLs []string
}

// cost is what the store and the workers took for a turn, and the memory that they held at the end.
type cost struct {
	cpu, storeCPU time.Duration
	disk, memory  int64
}

func (c cost) String() string {
	return fmt.Sprintf("CPU for a turn %5.2f ms, %.2f of that in the store; disk for a turn %.1f KB; memory %d MiB",
		c.cpu.Seconds()*1000, c.storeCPU.Seconds()*1000, float64(c.disk)/1000, c.memory>>20)
}

func measure(ctx context.Context, s settings, sys system, l load) (cost, error) {
	dir, err := os.MkdirTemp("", "turngate-glue-")
	if err != nil {
		return cost{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	r := &rig{settings: s, load: l, dataDir: filepath.Join(dir, "data"), outside: startOutside(l)}
	defer r.stop()
	if err := r.start(ctx, sys, dir); err != nil {
		return cost{}, err
	}
	if err := r.play(ctx, "warm", warmUp); err != nil {
		return cost{}, err
	}
	before, err := r.used()
	if err != nil {
		return cost{}, err
	}
	if err := r.play(ctx, "talk", l); err != nil {
		return cost{}, err
	}
	after, err := r.used()
	turns := l.conversations * l.turns
	return cost{
		cpu:      (after.cpu - before.cpu) / time.Duration(turns),
		storeCPU: (after.storeCPU - before.storeCPU) / time.Duration(turns),
		disk:     (after.disk - before.disk) / int64(turns),
		memory:   after.memory,
	}, err
}

func (r *rig) start(ctx context.Context, sys system, logDir string) error {
	if err := os.Mkdir(r.dataDir, 0o700); err != nil {
		return err
	}
	store, err := process.Start(ctx, sys.store(r), filepath.Join(logDir, "store.log"), fmt.Sprint("tcp://127.0.0.1:", r.port))
	if err != nil {
		return err
	}
	r.servers = append(r.servers, store)
	for port := r.port + 1; port <= r.port+workers; port++ {
		url := fmt.Sprint("http://127.0.0.1:", port)
		worker, err := process.Start(ctx, sys.worker(r, port), filepath.Join(logDir, fmt.Sprint(port, ".log")), url+"/readyz")
		if err != nil {
			return err
		}
		r.servers = append(r.servers, worker)
		r.workerURLs = append(r.workerURLs, url)
	}
	return nil
}

func (r *rig) stop() {
	client.CloseIdleConnections()
	for _, server := range slices.Backward(r.servers) {
		server.Stop()
	}
	r.outside.Close()
}

// used returns what the system has taken since it started.
func (r *rig) used() (total cost, _ error) {
	for i, server := range r.servers {
		cpu, cpuErr := server.CPU()
		memory, memoryErr := server.Memory()
		if err := errors.Join(cpuErr, memoryErr); err != nil {
			return cost{}, err
		}
		if i == 0 {
			total.storeCPU = cpu
		}
		total.cpu += cpu
		total.memory += memory
	}
	total.disk = bytesIn(r.dataDir)
	return total, nil
}

// bytesIn skips what it cannot read, since a store may just have removed a file.
func bytesIn(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			total += info.Size()
		}
		return nil
	})
	return total
}
