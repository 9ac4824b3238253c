package gate

import (
	"context"
	"errors"
)

// Create writes a document that does not exist, or no longer does.
func (g *Gate) Create(ctx context.Context, path string, content []byte, o Options) (Result, error) {
	return g.write(ctx, Write{Operation: OpCreate, Path: path, Content: content, Options: o})
}

// Put replaces the version o.Base. With o.Merge, a text that has changed since
// is merged line by line, if no change touches another.
func (g *Gate) Put(ctx context.Context, path string, content []byte, o Options) (Result, error) {
	return g.write(ctx, Write{Operation: OpPut, Path: path, Content: content, Options: o})
}

// Append adds exactly these bytes to the end of the newest version. It needs no base.
func (g *Gate) Append(ctx context.Context, path string, content []byte, o Options) (Result, error) {
	return g.write(ctx, Write{Operation: OpAppend, Path: path, Content: content, Options: o})
}

// AppendLines appends whole lines with the document's line ending, after closing an open last line.
func (g *Gate) AppendLines(ctx context.Context, path string, text []byte, o Options) (Result, error) {
	return g.write(ctx, Write{Operation: OpAppend, Path: path, Content: text, Lines: true, Options: o})
}

// Edit applies all the edits in order to the newest version, or none. It needs no base.
func (g *Gate) Edit(ctx context.Context, path string, edits []Edit, o Options) (Result, error) {
	return g.write(ctx, Write{Operation: OpEdit, Path: path, Edits: edits, Options: o})
}

// MergePatch applies a JSON Merge Patch (RFC 7386) to the newest version, unless
// something that it touches has changed since o.Base.
func (g *Gate) MergePatch(ctx context.Context, path string, patch []byte, o Options) (Result, error) {
	return g.write(ctx, Write{Operation: OpMergePatch, Path: path, Content: patch, Options: o})
}

// JSONPatch applies a JSON Patch (RFC 6902) to the newest version, unless a path
// that it touches, or an array around one, has changed since o.Base.
func (g *Gate) JSONPatch(ctx context.Context, path string, patch []byte, o Options) (Result, error) {
	return g.write(ctx, Write{Operation: OpJSONPatch, Path: path, Content: patch, Options: o})
}

// Delete removes the version o.Base. The delete is a version too, and earlier ones can still be read.
func (g *Gate) Delete(ctx context.Context, path string, o Options) (Result, error) {
	return g.write(ctx, Write{Operation: OpDelete, Path: path, Options: o})
}

func (g *Gate) write(ctx context.Context, request Write) (Result, error) {
	w, err := g.prepare(ctx, request)
	if err != nil {
		return Result{}, err
	}
	b := batch{writes: []write{w}}
	if w.IdempotencyKey != "" {
		b.id = digest(string(w.at), w.IdempotencyKey)
		b.request = w.digest()
	}
	return only(g.apply(ctx, b))
}

// only returns what came of a batch of one write.
func only(results []Result, err error) (Result, error) {
	if err == nil {
		return results[0], nil
	}
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		return Result{}, refusal
	}
	return Result{}, err
}
