package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// errRefused means that another writer was first.
var errRefused = errors.New("the write was refused")

// store is what both systems offer. A swap with a base of 0 creates.
type store interface {
	get(ctx context.Context, key string) (value []byte, version int64, _ error)
	swap(ctx context.Context, key string, base int64, value []byte) (version int64, _ error)
	CPU() (time.Duration, error)
}

// job is a step that some clients repeat, each on a document of its own unless they share one.
type job struct {
	name          string
	clients, size int
	step          func(*document, context.Context) error
	shared        bool
}

var jobs = []job{
	{name: "read", clients: 1, size: 1 << 10, step: (*document).read},
	{name: "read", clients: 32, size: 1 << 10, step: (*document).read},
	{name: "change a line", clients: 1, size: 1 << 10, step: (*document).change},
	{name: "change a line", clients: 32, size: 1 << 10, step: (*document).change},
	{name: "count in one document", clients: 32, size: 1 << 10, step: (*document).count, shared: true},
	{name: "read", clients: 1, size: 200 << 10, step: (*document).read},
	{name: "change a line", clients: 1, size: 200 << 10, step: (*document).change},
	{name: "change every line", clients: 1, size: 200 << 10, step: (*document).rewrite},
	{name: "count in one document", clients: 32, size: 200 << 10, step: (*document).count, shared: true},
}

// measure runs the job on new documents. If they are shared, it checks that no update was lost.
func (j job) measure(ctx context.Context, s store, slice time.Duration) (result, error) {
	steps := make([]func(context.Context) error, j.clients)
	var created document
	for i := range steps {
		if i == 0 || !j.shared {
			created = document{store: s, key: "bench/" + rand.Text(), value: text(j.size), other: text(j.size)}
			if err := created.write(ctx); err != nil {
				return result{}, err
			}
		}
		own := created
		steps[i] = func(ctx context.Context) error { return j.step(&own, ctx) }
	}
	r, err := measure(ctx, s.CPU, slice, steps...)
	if err != nil || !j.shared {
		return r, err
	}
	if err := created.read(ctx); err != nil {
		return r, err
	}
	if counted, err := created.counter(); err != nil || counted != r.successes {
		return r, errors.Join(fmt.Errorf("%d writes succeeded, and the document counts %d", r.successes, counted), err)
	}
	return r, nil
}

// counterDigits is the length of the number that begins each text.
const counterDigits = 16

// text returns lines of 64 bytes that are all different, and that begin with a counter at zero.
func text(size int) (lines []byte) {
	for len(lines) < size {
		lines = fmt.Appendf(lines, "%0*d %s is a line of a plan\n", counterDigits, 0, rand.Text())
	}
	return lines
}

// document is what one client knows of a key.
type document struct {
	store        store
	key          string
	version      int64
	value, other []byte
}

func (d *document) read(ctx context.Context) (err error) {
	size := len(d.value)
	d.value, d.version, err = d.store.get(ctx, d.key)
	if err == nil && len(d.value) != size {
		err = fmt.Errorf("%s has %d bytes, and had %d", d.key, len(d.value), size)
	}
	return err
}

func (d *document) write(ctx context.Context) error {
	version, err := d.store.swap(ctx, d.key, d.version, d.value)
	if err == nil {
		d.version = version
	}
	return err
}

func (d *document) counter() (int, error) { return strconv.Atoi(string(d.value[:counterDigits])) }

// change adds one to the counter.
func (d *document) change(ctx context.Context) error {
	n, err := d.counter()
	if err != nil {
		return err
	}
	copy(d.value, fmt.Sprintf("%0*d", counterDigits, n+1))
	return d.write(ctx)
}

// count is a change that reads first, as it must among other writers.
func (d *document) count(ctx context.Context) error {
	if err := d.read(ctx); err != nil {
		return err
	}
	return d.change(ctx)
}

func (d *document) rewrite(ctx context.Context) error {
	d.value, d.other = d.other, d.value
	return d.write(ctx)
}
