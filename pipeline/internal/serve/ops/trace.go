package ops

import (
	"context"
	"errors"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/pipeline/internal/serve/lean"
)

func sources(ctx context.Context, s Scope, r api.VersionRequest) (gate.Provenance, error) {
	return s.Gate.Sources(ctx, r.Path, r.Version)
}

func leanSources(ctx context.Context, s Scope, r api.VersionRequest) (api.LeanProvenance, error) {
	whole, err := sources(ctx, s, r)
	return lean.Sources(whole), err
}

// sourceChanges returns what has made a version stale. It reads nothing for one that is not.
func sourceChanges(ctx context.Context, g *gate.Gate, read gate.Entry) ([]gate.SourceChange, error) {
	if len(read.Stale) == 0 {
		return nil, nil
	}
	provenance, err := g.Sources(ctx, read.Path, read.Version)
	return provenance.Changes, err
}

func revertCommit(ctx context.Context, s Scope, r api.RevertRequest) (api.Reverted, error) {
	done, err := s.Gate.RevertCommit(ctx, r.Path, r.Version, s.options(r.Writer, 0, false))
	answer := api.Reverted{Forgotten: done.Forgotten}
	for _, result := range done.Results {
		answer.Results = append(answer.Results, api.Version{Result: result})
	}
	return answer, err
}

func leanRevertCommit(ctx context.Context, s Scope, r api.RevertRequest) (api.LeanReverted, error) {
	done, err := s.Gate.RevertCommit(ctx, r.Path, r.Version, s.options(r.Writer, 0, false))
	return api.LeanReverted{LeanCommitted: lean.Commit(done.Results), Forgotten: done.Forgotten}, withFittingRefusals(err)
}

// withFittingRefusals leaves a commit's error with as many refusals as a lean answer takes. Its detail still counts them all.
func withFittingRefusals(err error) error {
	refusals, refused := errors.AsType[gate.Refusals](err)
	if !refused {
		return err
	}
	p := api.ProblemOf(err)
	p.Refusals = lean.Fitting(refusals)
	return p
}
