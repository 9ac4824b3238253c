package gate

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
)

// Tx is one attempt of [Gate.Transact]. Its methods are safe for concurrent use.
type Tx struct {
	// Agent and Tokens go into the audit trail, also if the commit is refused.
	Agent  string
	Tokens *int

	gate   *Gate
	moment uint64

	mu     sync.Mutex
	read   map[string]uint64
	writes map[string]Write
}

// Transact is [Gate.Update] for several documents. It calls compute, and commits its writes on condition that
// nothing that it has read has changed. On a conflict it backs off and computes again, up to 10 times in all.
// What it has read becomes the sources of what it writes. The results are in the order of their paths. An error from compute is returned as it is, and nothing is written.
func (g *Gate) Transact(ctx context.Context, compute func(ctx context.Context, tx *Tx) error) ([]Result, error) {
	return untilCommitted(ctx, func() (submit[[]Result], error) {
		moment, err := g.moment(ctx)
		if err != nil {
			return nil, err
		}
		tx := &Tx{gate: g, moment: moment, read: map[string]uint64{}, writes: map[string]Write{}}
		if err := compute(ctx, tx); err != nil {
			return nil, err
		}
		commit := tx.commit()
		return func() ([]Result, error) {
			if len(commit.Writes) == 0 {
				return nil, nil
			}
			return g.Commit(ctx, commit)
		}, nil
	})
}

// Get returns a document as it was when the attempt began, and makes the commit depend
// on it. One that did not exist has Version 0. It does not see the attempt's own writes.
func (tx *Tx) Get(ctx context.Context, path string) (Document, error) {
	found, stored, err := tx.gate.getAt(ctx, path, tx.moment)
	if err != nil {
		return Document{}, err
	}
	tx.mu.Lock()
	tx.read[path] = found.current()
	tx.mu.Unlock()
	return tx.gate.asRead(ctx, found, stored)
}

// Put replaces a document that the attempt has read, and otherwise creates one.
func (tx *Tx) Put(path string, content []byte) {
	tx.set(Write{Operation: OpPut, Path: path, Content: slices.Clone(content)})
}

// Delete removes a document that the attempt has read.
func (tx *Tx) Delete(path string) { tx.set(Write{Operation: OpDelete, Path: path}) }

func (tx *Tx) set(w Write) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.writes[w.Path] = w
}

func (tx *Tx) commit() Commit {
	c := Commit{Agent: tx.Agent, Tokens: tx.Tokens, IdempotencyKey: rand.Text()}
	maps.DeleteFunc(tx.writes, func(path string, w Write) bool {
		version, read := tx.read[path]
		return w.Operation == OpDelete && read && version == 0 // It is then enough that there still is none.
	})
	for _, path := range slices.Sorted(maps.Keys(tx.writes)) {
		w := tx.writes[path]
		if w.Base = tx.read[path]; w.Base == 0 && w.Operation == OpPut {
			w.Operation = OpCreate
		}
		c.Writes = append(c.Writes, w)
	}
	for _, path := range slices.Sorted(maps.Keys(tx.read)) {
		if _, written := tx.writes[path]; !written || len(tx.writes) > 1 { // One that is written is still a source of the others.
			c.DependsOn = append(c.DependsOn, Dependency{Path: path, Version: tx.read[path]})
		}
	}
	return c
}
