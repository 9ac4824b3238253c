// Package admin is for operators: it lists conversations and failures, shows
// why a conversation is waiting, retries what failed, and erases.
package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// Every error of an [Admin] wraps one of these.
var (
	// ErrInvalid means that an id or a limit is malformed.
	ErrInvalid = errors.New("invalid request")
	// ErrNotFound means that there is no such conversation or failure.
	ErrNotFound = errors.New("not found")
	// ErrBusy means that a retry must wait for a pause or a turn to end.
	ErrBusy = errors.New("not now")
	// ErrUnavailable means that NATS did not answer. It is safe to call again.
	ErrUnavailable = errors.New("storage unavailable")
)

// Admin works on one namespace. It is safe for concurrent use.
type Admin struct {
	js  jetstream.JetStream
	ns  names.Namespace
	log journal.Log
}

// New returns an admin for a namespace, or for "turngate" if that is empty.
func New(js jetstream.JetStream, namespace string) (*Admin, error) {
	ns, err := names.ParseNamespace(cmp.Or(namespace, names.Default))
	if err != nil {
		return nil, err
	}
	return OfLog(journal.Log{JetStream: js, Namespace: ns, Standalone: true}), nil
}

// OfLog returns the admin of a running pipeline. Other programs use [New].
func OfLog(log journal.Log) *Admin { return &Admin{js: log.JetStream, ns: log.Namespace, log: log} }

// Page asks for part of a list that runs from the newest to the oldest.
type Page struct {
	// Before is the previous page's Next, or 0 for the first page.
	Before uint64 `json:"before,omitempty"`
	// Limit is 100 if it is 0, and at most 500.
	Limit int `json:"limit,omitempty"`
}

// pager collects one page from rows that arrive newest first.
type pager[T any] struct {
	Page
	rows []T
	last uint64 // the sequence of the last row
	next uint64 // the same, once a further row has come
}

func pageOf[T any](page Page) (*pager[T], error) {
	page.Limit = cmp.Or(page.Limit, limits.DefaultPage)
	if page.Limit < 1 || page.Limit > limits.Page {
		return nil, fmt.Errorf("%w: the limit is %d; ask for 1 to %d", ErrInvalid, page.Limit, limits.Page)
	}
	return &pager[T]{Page: page, rows: []T{}}, nil
}

// add returns [stream.ErrEnough] once the page is full, and another is known to follow.
func (p *pager[T]) add(seq uint64, row T) error {
	switch {
	case p.Before > 0 && seq >= p.Before:
	case len(p.rows) < p.Limit:
		p.rows, p.last = append(p.rows, row), seq
	default:
		p.next = p.last
		return stream.ErrEnough
	}
	return nil
}

// scanBack visits a stream from where the page begins, the newest first.
func (p *pager[T]) scanBack(ctx context.Context, js jetstream.JetStream, name string, state jetstream.StreamState, config jetstream.ConsumerConfig, visit stream.Visitor) error {
	within := stream.Range{First: state.FirstSeq, Last: state.LastSeq}.Before(p.Before)
	return stream.ScanBack(ctx, js, name, config, within, p.Limit+1, visit)
}

// parallelCalls is kept small, so that a long list or a mass retry does not slow live turns.
const parallelCalls = 8

// inParallel calls do for each item, until one fails.
func inParallel[T any](ctx context.Context, items []T, do func(context.Context, *T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for i := range items {
		group.Go(func() error { return do(ctx, &items[i]) })
	}
	return group.Wait()
}

func keyOf(conversation string) (names.Key, error) {
	key, err := names.KeyOf(conversation)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return key, nil
}

func unavailable(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w: %w; try again", ErrUnavailable, cause)
}
