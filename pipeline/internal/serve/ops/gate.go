package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/kit/fold"
	"github.com/turngate/turngate/pipeline/internal/serve/lean"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/kit/jsontext"
)

// defaultWait is within the timeouts that clients usually have.
const defaultWait = 30 * time.Second

// Read returns the current version of a document, or the one that is named.
func Read(ctx context.Context, g *gate.Gate, path string, version uint64) (gate.Document, error) {
	if version == 0 {
		return g.Get(ctx, path)
	}
	return g.GetVersion(ctx, path, version)
}

func get(ctx context.Context, s Scope, r api.GetRequest) (api.Version, error) {
	doc, err := Read(ctx, s.Gate, r.Path, r.Version)
	return api.Version{Result: gate.Result{Document: doc}, Body: new(api.BodyOf(doc.Content))}, err
}

type sendFunc func(context.Context, string, []byte, gate.Options) (gate.Result, error)

func send(ctx context.Context, write sendFunc, path string, body api.Body, options gate.Options) (api.Version, error) {
	content, err := body.Bytes()
	if err != nil {
		return api.Version{}, err
	}
	return written(write(ctx, path, content, options))
}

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

func list(ctx context.Context, s Scope, r api.ListRequest) (gate.Listing, error) {
	q, err := queryOf(r)
	if err != nil {
		return gate.Listing{}, err
	}
	return s.Gate.Find(ctx, q)
}

func wait(ctx context.Context, s Scope, r api.WaitRequest) (gate.Listing, error) {
	q, err := queryOf(r.ListRequest)
	if err != nil {
		return gate.Listing{}, err
	}
	ctx, cancel, err := s.waiting(ctx, r.Wait)
	if err != nil {
		return gate.Listing{}, err
	}
	defer cancel()
	return s.Gate.Wait(ctx, q)
}

// waiting returns a context that ends after a request's wait, or when the bot stops, which a waiter would hold up.
func (s Scope) waiting(ctx context.Context, wait string) (context.Context, context.CancelFunc, error) {
	length, err := Duration("wait", wait, cmp.Or(s.Wait, defaultWait))
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, length)
	unlink := context.AfterFunc(s.Stopping, cancel)
	return ctx, func() {
		unlink()
		cancel()
	}, nil
}

func log(ctx context.Context, s Scope, r api.LogRequest) (gate.Trail, error) {
	return s.Gate.Log(ctx, r.Path, r.Before, r.Limit)
}

func diff(ctx context.Context, s Scope, r api.DiffRequest) (gate.Difference, error) {
	if r.Uncut {
		return s.Gate.DiffUncut(ctx, r.Path, r.From, r.To)
	}
	return s.Gate.Diff(ctx, r.Path, r.From, r.To)
}

func stats(ctx context.Context, s Scope, r api.StatsRequest) (gate.Stats, error) {
	back, err := Duration("since", r.Since, 0)
	if err != nil {
		return gate.Stats{}, err
	}
	var since time.Time
	if back > 0 {
		since = time.Now().Add(-back).UTC()
	}
	return s.Gate.Stats(ctx, r.Prefix, since)
}

func reserve(ctx context.Context, s Scope, r api.ReserveRequest) (gate.Reservation, error) {
	ttl, err := Duration("ttl", r.TTL, 0)
	if err != nil {
		return gate.Reservation{}, err
	}
	ctx, cancel, err := s.waiting(ctx, r.Wait)
	if err != nil {
		return gate.Reservation{}, err
	}
	defer cancel()
	reservation, err := s.Gate.Reserve(ctx, r.Path, cmp.Or(r.Agent, s.Agent), ttl)
	if errors.Is(err, context.Canceled) {
		err = ErrStopping
	}
	return reservation, err
}

func renew(ctx context.Context, s Scope, r api.RenewRequest) (gate.Reservation, error) {
	ttl, err := Duration("ttl", r.TTL, 0)
	if err != nil {
		return gate.Reservation{}, err
	}
	return s.Gate.Renew(ctx, r.Path, r.Reservation, ttl)
}

func release(ctx context.Context, s Scope, r api.ReleaseRequest) (struct{}, error) {
	return struct{}{}, s.Gate.Release(ctx, r.Path, r.Reservation)
}

func queue(ctx context.Context, s Scope, r api.Target) (gate.Queue, error) {
	return s.Gate.Queue(ctx, r.Path)
}

func breakReservation(ctx context.Context, s Scope, r api.BreakRequest) (gate.Ticket, error) {
	return s.Gate.Break(ctx, r.Path, r.Holder)
}

func purge(ctx context.Context, s Scope, r api.Target) (struct{}, error) {
	return struct{}{}, s.Gate.Purge(ctx, r.Path)
}

func queryOf(r api.ListRequest) (gate.Query, error) {
	match, err := lean.Glob(r.Prefix, r.Glob)
	q := gate.Query{Prefix: r.Prefix, After: r.After, Limit: r.Limit, Since: r.Since, Deleted: r.Deleted, Match: match}
	if r.Contains != "" {
		contains := fold.Finder(r.Contains)
		q.Match = func(path string) bool { return contains(path) && (match == nil || match(path)) }
	}
	if r.Shallow {
		q = levelOf(r).Narrow(q)
	}
	return q, err
}

func levelOf(r api.ListRequest) *lean.Level {
	if !r.Shallow {
		return nil
	}
	return &lean.Level{Prefix: r.Prefix}
}

// written hands out a version on top of unseen changes only together with its content.
func written(result gate.Result, err error) (api.Version, error) {
	v := api.Version{Result: result}
	if whole := slices.Contains([]gate.Operation{gate.OpPut, gate.OpCreate, gate.OpDelete, gate.OpMove}, result.Operation); !whole || result.Merged {
		v.Body = new(api.BodyOf(result.Content))
	}
	return v, err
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

func getAll(ctx context.Context, s Scope, r api.GetAllRequest) (api.Documents, error) {
	documents, err := s.Gate.GetAll(ctx, r.Paths...)
	answer := api.Documents{Documents: make([]api.Version, len(documents))}
	for i, doc := range documents {
		if answer.Documents[i].Document = doc; doc.Version > 0 {
			answer.Documents[i].Body = new(api.BodyOf(doc.Content))
		}
	}
	return answer, err
}

func move(ctx context.Context, s Scope, r api.MoveRequest) (api.Version, error) {
	return written(s.Gate.Move(ctx, r.Path, r.To, s.options(r.Writer, r.Version, false)))
}

func revert(ctx context.Context, s Scope, r api.RevertRequest) (api.Version, error) {
	return written(s.Gate.Revert(ctx, r.Path, r.Version, s.options(r.Writer, 0, false)))
}

// options returns those of a write. The call's agent is for a writer that names none.
func (s Scope) options(w api.Writer, base uint64, merge bool) gate.Options {
	w.Agent = cmp.Or(w.Agent, s.Agent)
	return w.Options(base, merge)
}
