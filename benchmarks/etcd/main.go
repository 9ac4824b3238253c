// Command etcd compares turngate's gate with etcd, and with grep for a search. It starts both servers with their
// default settings, in which each syncs a write before it acknowledges it. It reads CPU time from /proc, so it needs Linux.
//
//	go -C benchmarks run ./etcd -turngate ../bin/turngate -etcd /path/to/etcd
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"text/tabwriter"
	"time"

	"github.com/turngate/turngate/benchmarks/internal/program"
)

type settings struct {
	turngate, etcd string
	port, rounds   int
	slice          time.Duration
}

func main() {
	var s settings
	flag.StringVar(&s.turngate, "turngate", "../bin/turngate", "the turngate binary")
	flag.StringVar(&s.etcd, "etcd", "etcd", "the etcd binary")
	flag.IntVar(&s.port, "port", 23650, "the first of four free ports on loopback")
	flag.IntVar(&s.rounds, "rounds", 5, "how often the systems take turns; the median is printed")
	flag.DurationVar(&s.slice, "slice", time.Second, "the length of one measurement")
	program.Main(func(ctx context.Context) error { return run(ctx, s) })
}

func run(ctx context.Context, s settings) error {
	if s.rounds < 1 || s.slice <= 0 {
		return fmt.Errorf("%d rounds of %v measure nothing; make both positive", s.rounds, s.slice)
	}
	dir, err := os.MkdirTemp("", "turngate-etcd-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	ours, err := startGate(ctx, s.turngate, dir, s.port)
	if err != nil {
		return err
	}
	defer ours.Stop()
	theirs, err := startEtcd(ctx, s.etcd, dir, s.port+2)
	if err != nil {
		return err
	}
	defer theirs.Stop()

	fmt.Printf("etcd %s, on %d cores. CPU is the server's, in µs for each success.\n\n", theirs.version, runtime.NumCPU())
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "JOB\tKIB\tCLIENTS\tA SECOND\tETCD\tRATIO\tCPU\tETCD\tRATIO")
	for _, j := range jobs {
		a, b, err := alternate(s.rounds,
			func() (result, error) { return j.measure(ctx, ours, s.slice) },
			func() (result, error) { return j.measure(ctx, theirs, s.slice) })
		if err != nil {
			return fmt.Errorf("%s: %w", j.name, err)
		}
		_, _ = fmt.Fprintf(table, "%s\t%d\t%d\t%.0f\t%.0f\t%.2f\t%.0f\t%.0f\t%.2f\n", j.name, j.size>>10, j.clients, a.rate, b.rate, a.rate/b.rate, a.cpu, b.cpu, a.cpu/b.cpu)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return compareSearch(ctx, ours, dir, s)
}
