package gate

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/turngate/turngate/gate/internal/change"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// Create writes a document that does not exist, or no longer does.
func (g *Gate) Create(ctx context.Context, path string, content []byte, o Options) (Result, error) {
	if o.Base > 0 {
		return Result{}, invalid(errors.New("a create has no base; leave it out, or put instead"))
	}
	return g.write(ctx, write{path: path, op: OpCreate, body: string(content), Options: o})
}

// Put replaces the version o.Base. With o.Merge, a text that has changed since
// is merged line by line, if no change touches another.
func (g *Gate) Put(ctx context.Context, path string, content []byte, o Options) (Result, error) {
	return g.write(ctx, write{path: path, op: OpPut, body: string(content), Options: o})
}

// Append adds exactly these bytes to the end of the newest version. It needs no base.
func (g *Gate) Append(ctx context.Context, path string, content []byte, o Options) (Result, error) {
	if len(content) == 0 {
		return Result{}, invalid(errors.New("there is nothing to append; send some text"))
	}
	return g.write(ctx, write{path: path, op: OpAppend, body: string(content), Options: o})
}

// AppendLines appends whole lines with the document's line ending, after closing an open last line.
func (g *Gate) AppendLines(ctx context.Context, path string, text []byte, o Options) (Result, error) {
	return g.write(ctx, write{path: path, op: OpAppend, body: string(text), lines: true, Options: o})
}

// Edit applies all the edits in order to the newest version, or none. It needs no base.
func (g *Gate) Edit(ctx context.Context, path string, edits []Edit, o Options) (Result, error) {
	w := write{path: path, op: OpEdit, Options: o}
	for _, edit := range edits[:min(len(edits), limits.Edits+1)] { // One too many is enough to be refused.
		w.edits = append(w.edits, change.Edit(edit))
	}
	if err := change.CheckEdits(w.edits); err != nil {
		return Result{}, invalid(err)
	}
	var body strings.Builder
	for _, edit := range edits {
		body.WriteString(edit.Old + "\x00" + edit.New + "\x00")
	}
	w.body = body.String()
	return g.write(ctx, w)
}

// MergePatch applies a JSON Merge Patch (RFC 7386) to the newest version, unless
// something that it touches has changed since o.Base.
func (g *Gate) MergePatch(ctx context.Context, path string, patch []byte, o Options) (Result, error) {
	return g.patch(ctx, write{path: path, op: OpMergePatch, body: string(patch), Options: o}, change.ParseMergePatch)
}

// JSONPatch applies a JSON Patch (RFC 6902) to the newest version, unless a path
// that it touches, or an array around one, has changed since o.Base.
func (g *Gate) JSONPatch(ctx context.Context, path string, patch []byte, o Options) (Result, error) {
	return g.patch(ctx, write{path: path, op: OpJSONPatch, body: string(patch), Options: o}, change.ParseJSONPatch)
}

func (g *Gate) patch(ctx context.Context, w write, parse func(string) (change.Patch, error)) (_ Result, err error) {
	if err := w.validate(); err != nil { // Before the work of parsing.
		return Result{}, err
	}
	if w.patch, err = parse(w.body); err != nil {
		return Result{}, invalid(err)
	}
	return g.write(ctx, w)
}

// Delete removes the version o.Base. The delete is a version too, and earlier ones can still be read.
func (g *Gate) Delete(ctx context.Context, path string, o Options) (Result, error) {
	return g.write(ctx, write{path: path, op: OpDelete, Options: o})
}

func (w write) validate() error {
	switch {
	case len(w.body) > limits.Document:
		return fmt.Errorf("%w: the write has %d bytes, and a document may have %d; split it into several", ErrTooLarge, len(w.body), limits.Document)
	case w.Tokens != nil && (*w.Tokens < 0 || *w.Tokens > maxTokens):
		return invalid(fmt.Errorf("the tokens are %d; report from 0 to %d, or nothing", *w.Tokens, maxTokens))
	case len(w.IdempotencyKey) > limits.IdempotencyKey:
		return invalid(fmt.Errorf("the idempotency key is too long; shorten it to %d bytes", limits.IdempotencyKey))
	}
	return validateAgent(w.Agent)
}

// maxTokens keeps sums from overflowing.
const maxTokens = 1_000_000_000

func validateAgent(agent string) error {
	if len(agent) > limits.AgentName || !utf8.ValidString(agent) || strings.ContainsFunc(agent, unicode.IsControl) {
		return invalid(fmt.Errorf("the agent's name is not printable UTF-8 of up to %d bytes; choose another", limits.AgentName))
	}
	return nil
}

// request returns a digest of the write, to tell a retry from a reuse of its idempotency key.
func (w write) request() string {
	if w.IdempotencyKey == "" {
		return ""
	}
	return digest(string(w.op), w.Agent, strconv.FormatUint(w.Base, 10), w.body)
}

func (g *Gate) write(ctx context.Context, w write) (Result, error) {
	at, err := locate(w.path)
	if err != nil {
		return Result{}, err
	}
	if err := w.validate(); err != nil {
		return Result{}, err
	}
	admitted := 0
	w.ungated = g.ungated(w.path)
	var seen basis
	c, err := g.commit(ctx, at, w.IdempotencyKey, func(head record) (_ record, err error) {
		now := g.now()
		if seen, err = g.readBasis(ctx, at, w, head, seen, now); err != nil {
			return record{}, err
		}
		next, refusal := w.decide(seen.head, seen.base, now)
		// A version may store the whole document, however small the write, and a refusal is stored too.
		if size := next.storedSize(); size > admitted {
			if err := g.config.Admit(size - admitted); err != nil {
				return record{}, fmt.Errorf("%w: %w", ErrUnavailable, err)
			}
			admitted = size
		}
		return next, refusal
	})
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return g.refuse(ctx, at, w, refusal, seen.head, seen.base)
	}
	if err != nil {
		return Result{}, err
	}
	if c.duplicate > 0 {
		return g.replay(ctx, w, c.duplicate)
	}
	result := Result{Document: c.stored.document(w.path)}
	g.config.Observe(result.Entry)
	if result.Merged && seen.base.seq > 0 {
		result.Changes, _ = difference(seen.base, seen.head, limits.RefusalDiff)
	}
	return result, nil
}

// basis is what a write is decided on: the last record, and the write's base if that is an older version.
type basis struct{ head, base record }

// readBasis reads the contents that a write needs, unless an earlier try has. A write
// that a reservation keeps out needs none, so agents that keep trying cost little.
func (g *Gate) readBasis(ctx context.Context, at names.Path, w write, head record, earlier basis, now time.Time) (b basis, err error) {
	if earlier.head.hasContentOf(head) {
		head = head.withContentOf(earlier.head)
	}
	b = basis{head: head, base: earlier.base}
	if !head.Queue.at(now).admits(w.Reservation) {
		return b, nil
	}
	if b.head, err = g.archive.withContent(ctx, at, head, g.heads.guess(at)); err != nil {
		return earlier, err
	}
	if b.base.seq == 0 && w.Base < b.head.Latest.Version {
		b.base, err = g.archive.wholeVersion(ctx, at, w.Base, g.heads.guess(at))
	}
	return b, err
}

// refuse records a refusal, unless the idempotency key shows that this write has already landed.
func (g *Gate) refuse(ctx context.Context, at names.Path, w write, refusal *Refusal, head, base record) (Result, error) {
	if w.IdempotencyKey != "" {
		version, err := g.archive.lookUp(ctx, at, w.IdempotencyKey)
		if err != nil {
			return Result{}, err
		}
		if version > 0 {
			return g.replay(ctx, w, version)
		}
	}
	entry := w.entry(head, g.now())
	entry.Refused = refusal.Reason
	if err := g.archive.addRefusal(ctx, at, entry); err != nil {
		return Result{}, err
	}
	entry.Path = w.path
	g.config.Observe(entry)
	if errors.Is(refusal, ErrConflict) {
		g.explain(ctx, at, refusal, head, base)
	}
	return Result{}, refusal
}

func (g *Gate) replay(ctx context.Context, w write, version uint64) (Result, error) {
	earlier, err := g.readVersion(ctx, w.path, version)
	if errors.Is(err, ErrNotFound) {
		err = fmt.Errorf("%w: a write under this key made version %d of %s, which has since been purged or pruned; to write again, use a new key", ErrNotFound, version, w.path)
	}
	if err != nil {
		return Result{}, err
	}
	if earlier.Request != w.request() {
		return Result{}, fmt.Errorf("%w: a different write made version %d of %s under this key; use a new key for each write", ErrKeyReused, version, w.path)
	}
	return Result{Document: earlier.document(w.path), Replayed: true}, nil
}
