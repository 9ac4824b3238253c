package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/turngate/turngate/api/lean"
	"github.com/turngate/turngate/api/problem"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
)

// LeanField is in any request to the gate that wants an answer to fit a model's context.
const LeanField = "lean"

// partRequest is a request that can ask for a part, which only a lean answer can express.
type partRequest interface{ asksForPart() bool }

func (r GetRequest) asksForPart() bool  { return r.Range != lean.Range{} }
func (r DiffRequest) asksForPart() bool { return r.Position != lean.Position{} }
func (r ListRequest) asksForPart() bool { return r.Shallow }

// withLean gives an operation a second way to answer. One that has none is lean enough as it is.
func withLean[Request, Answer, Lean any](op Op[Request, Answer], run runFunc[Request, Lean]) Op[Request, Answer] {
	op.Lean = reflect.TypeFor[Lean]()
	op.serve = func(ctx context.Context, s Scope, body []byte) ([]byte, error) {
		request, err := Decode[Request](body)
		option, optionErr := Decode[struct {
			Lean bool `json:"lean"`
		}](body)
		if err := cmp.Or(err, optionErr); err != nil {
			return nil, err
		}
		if part, can := any(request).(partRequest); option.Lean || can && part.asksForPart() {
			return encoded(run(ctx, s, request))
		}
		return encoded(op.Run(ctx, s, request))
	}
	return op
}

// defineWrite defines a write to one document, with its lean answer.
func defineWrite[Request any](spec Spec, write runFunc[Request, Version]) Op[Request, Version] {
	return withLean(define(spec, write), func(ctx context.Context, s Scope, r Request) (lean.Document, error) {
		version, err := write(ctx, s, r)
		return lean.Written(version.Result), err
	})
}

func leanGet(ctx context.Context, s Scope, r GetRequest) (lean.Document, error) {
	doc, err := Read(ctx, s.Gate, r.Path, r.Version)
	if err != nil {
		return lean.Document{}, err
	}
	return lean.Read(doc, r.Range)
}

func leanGetAll(ctx context.Context, s Scope, r GetAllRequest) (lean.Documents, error) {
	documents, err := s.Gate.GetAll(ctx, r.Paths...)
	return lean.ReadAll(documents), err
}

func leanPut(ctx context.Context, s Scope, r PutRequest) (lean.Document, error) {
	if err := guardPut(ctx, s.Gate, r.Path, r.Version, r.Whole); err != nil {
		return lean.Document{}, err
	}
	version, err := put(ctx, s, r)
	return lean.Written(version.Result), err
}

// guardPut refuses to replace a text that no lean read shows whole, unless the writer says that it means to.
func guardPut(ctx context.Context, g *gate.Gate, path string, base uint64, whole bool) error {
	if whole || base == 0 {
		return nil
	}
	doc, err := g.GetVersion(ctx, path, base)
	if errors.Is(err, gate.ErrUnavailable) { // The write itself explains any other error better.
		return err
	}
	if !lean.IsLong(doc.Content) {
		return nil
	}
	return problem.New(http.StatusPreconditionRequired, fmt.Sprintf(
		"nothing was written: version %d of %s has %d bytes, which is more than one read shows, and a put drops whatever it leaves out. "+
			"Use edit or append. If you have read every part, or mean to discard the rest, set whole to true.", base, path, len(doc.Content)))
}

func leanPatch(ctx context.Context, s Scope, r PatchRequest) (lean.Document, error) {
	if err := guardPatch(r.Patch); err != nil {
		return lean.Document{}, err
	}
	version, err := patch(ctx, s, r)
	return lean.Written(version.Result), err
}

// guardPatch refuses one operation of a JSON Patch without its list, which as a merge patch would set the keys "op" and "path".
func guardPatch(patch []byte) error {
	lone, _ := Decode[struct{ Op, Path string }](jsontext.Unquoted(patch)) // Any other patch leaves them empty.
	if slices.Contains([]string{"add", "remove", "replace", "move", "copy", "test"}, lone.Op) && strings.HasPrefix(lone.Path, "/") {
		return badRequest("nothing was written: the patch is one operation of a JSON Patch; put it in a list, as in [{…}]")
	}
	return nil
}

func leanCommit(ctx context.Context, s Scope, r CommitRequest) (lean.Committed, error) {
	c, err := r.Commit(s.Agent)
	for _, w := range r.Writes {
		switch {
		case err != nil:
		case w.Op == Put.Name:
			err = guardPut(ctx, s.Gate, w.Path, w.Version, w.Whole)
		case w.Op == Patch.Name:
			err = guardPatch(w.Patch)
		}
	}
	if err != nil {
		return lean.Committed{}, err
	}
	results, err := s.Gate.Commit(ctx, c)
	if refusals, refused := errors.AsType[gate.Refusals](err); refused {
		p := problem.From(err) // Its detail still counts them all.
		p.Refusals = lean.Fitting(refusals)
		err = p
	}
	return lean.Commit(results), err
}

func leanList(ctx context.Context, s Scope, r ListRequest) (lean.Listing, error) {
	listing, err := list(ctx, s, r)
	return lean.List(listing, r.level(), r.Since > 0), err
}

func leanWait(ctx context.Context, s Scope, r WaitRequest) (lean.Listing, error) {
	listing, err := wait(ctx, s, r)
	return lean.List(listing, r.level(), true), err
}

// leanLog asks again for fewer entries if they do not fit, because only the gate knows where the next page begins.
func leanLog(ctx context.Context, s Scope, r LogRequest) (gate.Trail, error) {
	for r.Limit = cmp.Or(r.Limit, limits.LeanPage); ; {
		whole, err := log(ctx, s, r)
		trail := lean.Log(whole, r.Path)
		r.Limit = len(lean.Fitting(trail.Entries))
		if err != nil || r.Limit == len(trail.Entries) {
			return trail, err
		}
	}
}

func leanDiff(ctx context.Context, s Scope, r DiffRequest) (lean.Difference, error) {
	whole, err := diff(ctx, s, r)
	if err != nil {
		return lean.Difference{}, err
	}
	return lean.Diff(whole, r.Position)
}

func leanStats(ctx context.Context, s Scope, r StatsRequest) (lean.Stats, error) {
	whole, err := stats(ctx, s, r)
	return lean.TopStats(whole), err
}
