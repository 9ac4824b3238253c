package ops

import (
	"cmp"
	"context"
	"slices"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/kit/jsontext"
)

func create(ctx context.Context, s Scope, r api.CreateRequest) (api.Version, error) {
	return send(ctx, s.Gate.Create, r.Path, r.Body, s.options(r.Writer, 0, false))
}

func put(ctx context.Context, s Scope, r api.PutRequest) (api.Version, error) {
	return send(ctx, s.Gate.Put, r.Path, r.Body, s.options(r.Writer, r.Version, r.Merge))
}

func appendTo(ctx context.Context, s Scope, r api.AppendRequest) (api.Version, error) {
	write := s.Gate.Append
	if r.Lines {
		write = s.Gate.AppendLines
	}
	return send(ctx, write, r.Path, r.Body, s.options(r.Writer, r.Version, true))
}

type sendFunc func(context.Context, string, []byte, gate.Options) (gate.Result, error)

func send(ctx context.Context, write sendFunc, path string, body api.Body, options gate.Options) (api.Version, error) {
	content, err := body.Bytes()
	if err != nil {
		return api.Version{}, err
	}
	return written(write(ctx, path, content, options))
}

func edit(ctx context.Context, s Scope, r api.EditRequest) (api.Version, error) {
	edits, err := api.Edits(r.Edits)
	if err != nil {
		return api.Version{}, err
	}
	return written(s.Gate.Edit(ctx, r.Path, edits, s.options(r.Writer, r.Version, true)))
}

func patch(ctx context.Context, s Scope, r api.PatchRequest) (api.Version, error) {
	r.Patch = jsontext.Unquoted(r.Patch)
	apply := s.Gate.MergePatch
	if api.PatchOperation(r.Patch) == gate.OpJSONPatch {
		apply = s.Gate.JSONPatch
	}
	return written(apply(ctx, r.Path, r.Patch, s.options(r.Writer, r.Version, false)))
}

func remove(ctx context.Context, s Scope, r api.DeleteRequest) (api.Version, error) {
	return written(s.Gate.Delete(ctx, r.Path, s.options(r.Writer, r.Version, false)))
}

func move(ctx context.Context, s Scope, r api.MoveRequest) (api.Version, error) {
	return written(s.Gate.Move(ctx, r.Path, r.To, s.options(r.Writer, r.Version, false)))
}

func revert(ctx context.Context, s Scope, r api.RevertRequest) (api.Version, error) {
	return written(s.Gate.Revert(ctx, r.Path, r.Version, s.options(r.Writer, 0, false)))
}

func commit(ctx context.Context, s Scope, r api.CommitRequest) (answer api.Committed, _ error) {
	c, err := r.Commit(s.Agent)
	if err != nil {
		return answer, err
	}
	results, err := s.Gate.Commit(ctx, c)
	for _, result := range results {
		version, _ := written(result, nil)
		answer.Results = append(answer.Results, version)
	}
	return answer, err
}

func purge(ctx context.Context, s Scope, r api.Target) (struct{}, error) {
	return struct{}{}, s.Gate.Purge(ctx, r.Path)
}

// options returns those of a write. The call's agent is for a writer that names none.
func (s Scope) options(w api.Writer, base uint64, merge bool) gate.Options {
	w.Agent = cmp.Or(w.Agent, s.Agent)
	return w.Options(base, merge)
}

// written returns the answer to a write. It has the content, unless the writer knows all of that already.
func written(result gate.Result, err error) (api.Version, error) {
	v := api.Version{Result: result}
	whole := slices.Contains([]gate.Operation{gate.OpPut, gate.OpCreate, gate.OpDelete, gate.OpMove}, result.Operation)
	if !whole || result.Merged {
		v.Body = new(api.BodyOf(result.Content))
	}
	return v, err
}
