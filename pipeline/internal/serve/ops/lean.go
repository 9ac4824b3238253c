package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/serve/lean"
)

// asksForPart reports whether a request wants a part, which only a lean answer can express.
func asksForPart(request any) bool {
	switch r := request.(type) {
	case api.GetRequest:
		return r.Range != api.Range{}
	case api.DiffRequest:
		return r.Position != api.Position{}
	case api.ListRequest:
		return r.Shallow
	case api.WaitRequest:
		return r.Shallow
	}
	return false
}

// leanWrite gives a write to one document its lean answer.
func leanWrite[Request any](write runFunc[Request, api.Version]) runFunc[Request, api.LeanDocument] {
	return func(ctx context.Context, s Scope, r Request) (api.LeanDocument, error) {
		version, err := write(ctx, s, r)
		return lean.Written(version.Result), err
	}
}

func leanGet(ctx context.Context, s Scope, r api.GetRequest) (api.LeanDocument, error) {
	doc, err := Read(ctx, s.Gate, r.Path, r.Version)
	if err != nil {
		return api.LeanDocument{}, err
	}
	answer, err := lean.Read(doc, r.Range)
	if err == nil && answer.Line <= 1 && r.Column <= 1 { // The later parts of a long text need not repeat them.
		answer.SourceChanges, err = sourceChanges(ctx, s.Gate, doc.Entry)
	}
	return answer, err
}

func leanGetAll(ctx context.Context, s Scope, r api.GetAllRequest) (api.LeanDocuments, error) {
	documents, err := s.Gate.GetAll(ctx, r.Paths...)
	return lean.ReadAll(documents), err
}

func leanPut(ctx context.Context, s Scope, r api.PutRequest) (api.LeanDocument, error) {
	if err := guardPut(ctx, s.Gate, r.Path, r.Version, r.Whole); err != nil {
		return api.LeanDocument{}, err
	}
	return leanWrite(put)(ctx, s, r)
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
	return api.NewProblem(http.StatusPreconditionRequired, fmt.Sprintf(
		"nothing was written: version %d of %s has %d bytes, which is more than one read shows, and a put drops whatever it leaves out. "+
			"Use edit or append. If you have read every part, or mean to discard the rest, set whole to true.", base, path, len(doc.Content)))
}

func leanCommit(ctx context.Context, s Scope, r api.CommitRequest) (api.LeanCommitted, error) {
	c, err := r.Commit(s.Agent)
	for _, w := range r.Writes {
		if err == nil && w.Op == api.Put.Name {
			err = guardPut(ctx, s.Gate, w.Path, w.Version, w.Whole)
		}
	}
	if err != nil {
		return api.LeanCommitted{}, err
	}
	results, err := s.Gate.Commit(ctx, c)
	return lean.Commit(results), withFittingRefusals(err)
}

func leanList(ctx context.Context, s Scope, r api.ListRequest) (api.LeanListing, error) {
	listing, err := list(ctx, s, r)
	return lean.List(listing, r, r.Since > 0), err
}

func leanWait(ctx context.Context, s Scope, r api.WaitRequest) (api.LeanListing, error) {
	listing, err := wait(ctx, s, r)
	return lean.List(listing, r.ListRequest, true), err
}

// leanLog asks again for fewer entries if they do not fit, because only the gate knows where the next page begins.
func leanLog(ctx context.Context, s Scope, r api.LogRequest) (gate.Trail, error) {
	for r.Limit = cmp.Or(r.Limit, limits.LeanPage); ; {
		whole, err := log(ctx, s, r)
		trail := lean.Log(whole, r.Path)
		r.Limit = len(lean.Fitting(trail.Entries))
		if err != nil || r.Limit == len(trail.Entries) {
			return trail, err
		}
	}
}

func leanDiff(ctx context.Context, s Scope, r api.DiffRequest) (api.LeanDifference, error) {
	whole, err := diff(ctx, s, r)
	if err != nil {
		return api.LeanDifference{}, err
	}
	return lean.Diff(whole, r.Position)
}

func leanStats(ctx context.Context, s Scope, r api.StatsRequest) (api.LeanStats, error) {
	whole, err := stats(ctx, s, r)
	return lean.TopStats(whole), err
}
