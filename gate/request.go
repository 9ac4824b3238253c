package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/turngate/turngate/gate/internal/change"
	"github.com/turngate/turngate/internal/limits"
)

// Write is one write of a [Commit]. It has the arguments of the method of the same name as its Operation.
type Write struct {
	Operation Operation
	Path      string
	// Content is that of a create, a put or an append, or a patch.
	Content []byte
	// Lines makes an append one of whole lines.
	Lines bool
	Edits []Edit
	// To is where a move leads, and Reverts the version that a revert undoes.
	To      string
	Reverts uint64
	Options
}

// prepare checks a write, and finds its document.
func (g *Gate) prepare(ctx context.Context, request Write) (w write, err error) {
	if w, err = request.parse(); err != nil {
		return w, err
	}
	locate := g.locate
	if w.op == OpCreate || w.Base == 0 && (w.op == OpPut || w.op == OpRead) {
		locate = g.locateNew
	}
	if w.location, err = locate(ctx, request.Path); err != nil {
		return w, err
	}
	w.ungated = g.ungated(w.path)
	return w, nil
}

// parse finds what is wrong with a write whatever the document.
func (request Write) parse() (w write, err error) {
	w = write{op: request.Operation, body: string(request.Content), lines: request.Lines, Options: request.Options}
	switch w.op {
	case OpPut, OpDelete, OpMove, OpRead:
	case OpCreate:
		if w.Base > 0 {
			err = errors.New("a create has no base; leave it out, or put instead")
		}
	case OpAppend:
		if w.body == "" && !w.lines {
			err = errors.New("there is nothing to append; send some text")
		}
	case OpEdit:
		w.edits, w.body, err = parseEdits(request.Edits)
	case OpMergePatch, OpJSONPatch:
		w.patch, err = w.parsePatch()
	case OpRevert:
		w.reverts, w.body = request.Reverts, strconv.FormatUint(request.Reverts, 10)
	default:
		err = fmt.Errorf("%.40q is no operation that writes", w.op)
	}
	if err = cmp.Or(err, request.checkArguments()); err != nil {
		return w, invalid(err)
	}
	return w, w.validate()
}

// parseEdits also returns the edits as one text, for their size and their digest.
func parseEdits(edits []Edit) (parsed []change.Edit, body string, _ error) {
	var all strings.Builder
	for _, edit := range edits[:min(len(edits), limits.Edits+1)] { // One too many is enough to be refused.
		parsed = append(parsed, change.Edit(edit))
		all.WriteString(edit.Old + "\x00" + edit.New + edit.suffix() + "\x00")
	}
	return parsed, all.String(), change.CheckEdits(parsed)
}

// suffix follows the new text in a digest. No text has that byte, and an edit of one place keeps the digest that is stored for it.
func (e Edit) suffix() string {
	if e.ReplaceAll {
		return "\xff"
	}
	return ""
}

// quotable returns edits in the form that the stored digest of a turn's commit has.
func quotable(edits []Edit) (pairs []struct{ Old, New string }) {
	for _, e := range edits {
		pairs = append(pairs, struct{ Old, New string }{e.Old, e.New + e.suffix()})
	}
	return pairs
}

// checkArguments refuses an argument of another operation, since the write would not do what its author meant.
func (request Write) checkArguments() error {
	for _, argument := range []struct {
		name  string
		given bool
		of    []Operation
	}{
		{"Content", len(request.Content) > 0, []Operation{OpCreate, OpPut, OpAppend, OpMergePatch, OpJSONPatch}},
		{"Lines", request.Lines, []Operation{OpAppend}},
		{"Edits", len(request.Edits) > 0, []Operation{OpEdit}},
		{"To", request.To != "", []Operation{OpMove}},
		{"Reverts", request.Reverts > 0, []Operation{OpRevert}},
	} {
		if argument.given && !slices.Contains(argument.of, request.Operation) {
			return fmt.Errorf("%s takes no %s; leave it out", request.Operation, argument.name)
		}
	}
	return nil
}

func (w write) parsePatch() (patch change.Patch, _ error) {
	switch {
	case len(w.body) > limits.Document: // It will be refused, so it is not worth parsing.
		return patch, nil
	case w.op == OpMergePatch:
		return change.ParseMergePatch(w.body)
	}
	return change.ParseJSONPatch(w.body)
}

func (o Options) validate() error {
	switch {
	case o.Tokens != nil && (*o.Tokens < 0 || *o.Tokens > limits.Tokens):
		return invalid(fmt.Errorf("the tokens are %d; report from 0 to %d, or nothing", *o.Tokens, limits.Tokens))
	case len(o.IdempotencyKey) > limits.IdempotencyKey:
		return invalid(fmt.Errorf("the idempotency key is too long; shorten it to %d bytes", limits.IdempotencyKey))
	}
	return validateAgent(o.Agent)
}

func validateAgent(agent string) error {
	if len(agent) > limits.AgentName || !utf8.ValidString(agent) || strings.ContainsFunc(agent, unicode.IsControl) {
		return invalid(fmt.Errorf("the agent's name is not printable UTF-8 of up to %d bytes; choose another", limits.AgentName))
	}
	return nil
}

// digest tells a retry of the write from a reuse of its idempotency key. It is stored, so it must not change.
func (w write) digest() string {
	parts := []string{string(w.op), w.Agent, strconv.FormatUint(w.Base, 10), w.body}
	if w.Executable != nil {
		parts = append(parts, strconv.FormatBool(*w.Executable))
	}
	return digest(parts...)
}
