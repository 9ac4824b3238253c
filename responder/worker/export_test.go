package worker

import (
	"context"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/kv"
)

// These are the worker's interfaces, under names that the simulation can use.
type (
	EntryLog                      = entryLog
	Decisions                     = decisions
	Acknowledger                  = acknowledger
	Cell[T kv.Counter | kv.Lease] = cell[T]
)

// Ports are a worker's ports, with fields that the simulation can replace.
type Ports struct {
	Log       EntryLog
	Documents Decisions
	Acks      Acknowledger
	Counter   func(names.Key) Cell[kv.Counter]
	PutTimer  func(names.Key, kv.Timer)
	Lease     func(names.Key) Cell[kv.Lease]
}

// RunWrapped is Run on what wrap makes of the real ports.
func RunWrapped(ctx context.Context, options Options, wrap func(Ports) Ports) error {
	reader, err := options.Store.Log().NewReader()
	if err != nil {
		return err
	}
	defer reader.Close()
	inner := portsOf(options.Store, reader, options.Gate)
	p := wrap(Ports{Log: inner.log, Documents: inner.documents, Acks: inner.acks, Counter: inner.counter, PutTimer: inner.putTimer, Lease: inner.lease})
	return newWorker(options, ports{log: p.Log, documents: p.Documents, acks: p.Acks, counter: p.Counter, putTimer: p.PutTimer, lease: p.Lease}).run(ctx)
}
