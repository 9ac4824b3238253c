package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/kit/jsontext"
)

// defaultWait is within the timeouts that clients usually have.
const defaultWait = 30 * time.Second

// The operations. Their descriptions are written for a model.
var (
	Get = withLean(define(Spec{Name: "get", ReadOnly: true,
		Description: "Read a document, or some of its lines. Keep the version: put, patch and delete need it."}, get), leanGet)
	Create = defineWrite(Spec{Name: "create",
		Description: "Create a document at a free path."}, create)
	Put = withLean(define(Spec{Name: "put",
		Description: "Replace a whole document, unless it has changed since the version that you read. Prefer append or edit."}, put), leanPut)
	Append = defineWrite(Spec{Name: "append",
		Description: "Add text to the end. Give the version that you last saw, to be shown others' changes."}, appendTo)
	Edit = defineWrite(Spec{Name: "edit",
		Description: "Replace passages, all or none. Give the version that you last saw, to be shown others' changes."}, edit)
	Patch = withLean(define(Spec{Name: "patch",
		Description: "Change values in a JSON document, unless they have changed since the version that you read."}, patch), leanPatch)
	Delete = defineWrite(Spec{Name: "delete",
		Description: "Delete a document, if it is still at the version that you read."}, remove)
	List = withLean(define(Spec{Name: "list", ReadOnly: true,
		Description: "List documents. For more, send next as after."}, list), leanList)
	Wait = withLean(define(Spec{Name: "wait", ReadOnly: true,
		Description: "Wait for a change after since, or from now, and list as list does. Empty means that the time ran out."}, wait), leanWait)
	Log = withLean(define(Spec{Name: "log", ReadOnly: true,
		Description: "List versions and refused writes, newest first. For more, send next as before."}, log), leanLog)
	Diff = withLean(define(Spec{Name: "diff", ReadOnly: true,
		Description: "Compare two versions, by default the last two."}, diff), leanDiff)
	Stats = withLean(define(Spec{Name: "stats", ReadOnly: true,
		Description: "Show conflicts and wasted tokens by document and agent."}, stats), leanStats)
	Reserve = define(Spec{Name: "reserve",
		Description: "Wait for your turn before long work on a document. Then read it, and write with the token as reservation. Others cannot write until then."}, reserve)
	Renew = define(Spec{Name: "renew",
		Description: "Extend your reservation before it expires."}, renew)
	Release = define(Spec{Name: "release",
		Description: "Give up your reservation without writing."}, release)
	Queue = define(Spec{Name: "queue", ReadOnly: true,
		Description: "Show who holds a document, and who waits for it."}, queue)
	Break = define(Spec{Name: "break",
		Description: "End a reservation without its token, so that the next waiter gets its turn."}, breakReservation)
	Purge = define(Spec{Name: "purge",
		Description: "Erase all of a document's versions, reservations and refusals. This cannot be undone."}, purge)

	// Gate is the operations on documents.
	Gate = slices.Concat(Tools, []Spec{Break.Spec, Purge.Spec, Browse.Spec, History.Spec, CommitOf.Spec, Queues.Spec})
	// Tools is those that a model is offered. The others are for operators: they override the gate, or look into it.
	Tools = []Spec{
		Get.Spec, Create.Spec, Put.Spec, Append.Spec, Edit.Spec, Patch.Spec, Delete.Spec,
		GetAll.Spec, Commit.Spec, Move.Spec, Revert.Spec,
		List.Spec, Grep.Spec, Wait.Spec, Log.Spec, Diff.Spec, Stats.Spec, Reserve.Spec, Renew.Spec, Release.Spec, Queue.Spec,
	}
)

// Read returns the current version of a document, or the one that is named.
func Read(ctx context.Context, g *gate.Gate, path string, version uint64) (gate.Document, error) {
	if version == 0 {
		return g.Get(ctx, path)
	}
	return g.GetVersion(ctx, path, version)
}

func get(ctx context.Context, s Scope, r GetRequest) (Version, error) {
	doc, err := Read(ctx, s.Gate, r.Path, r.Version)
	return Version{Result: gate.Result{Document: doc}, Body: new(BodyOf(doc.Content))}, err
}

type sendFunc func(context.Context, string, []byte, gate.Options) (gate.Result, error)

func send(ctx context.Context, write sendFunc, path string, body Body, options gate.Options) (Version, error) {
	content, err := body.Bytes()
	if err != nil {
		return Version{}, err
	}
	return written(write(ctx, path, content, options))
}

func create(ctx context.Context, s Scope, r CreateRequest) (Version, error) {
	return send(ctx, s.Gate.Create, r.Path, r.Body, r.options(s, 0, false))
}

func put(ctx context.Context, s Scope, r PutRequest) (Version, error) {
	return send(ctx, s.Gate.Put, r.Path, r.Body, r.options(s, r.Version, r.Merge))
}

func appendTo(ctx context.Context, s Scope, r AppendRequest) (Version, error) {
	write := s.Gate.Append
	if r.Lines {
		write = s.Gate.AppendLines
	}
	return send(ctx, write, r.Path, r.Body, r.options(s, r.Version, true))
}

func edit(ctx context.Context, s Scope, r EditRequest) (Version, error) {
	edits, err := Edits(r.Edits)
	if err != nil {
		return Version{}, err
	}
	return written(s.Gate.Edit(ctx, r.Path, edits, r.options(s, r.Version, true)))
}

func patch(ctx context.Context, s Scope, r PatchRequest) (Version, error) {
	r.Patch = jsontext.Unquoted(r.Patch)
	apply := s.Gate.MergePatch
	if patchOperation(r.Patch) == gate.OpJSONPatch {
		apply = s.Gate.JSONPatch
	}
	return written(apply(ctx, r.Path, r.Patch, r.options(s, r.Version, false)))
}

func remove(ctx context.Context, s Scope, r DeleteRequest) (Version, error) {
	return written(s.Gate.Delete(ctx, r.Path, r.options(s, r.Version, false)))
}

func list(ctx context.Context, s Scope, r ListRequest) (gate.Listing, error) {
	q, err := r.query()
	if err != nil {
		return gate.Listing{}, err
	}
	return s.Gate.Find(ctx, q)
}

func wait(ctx context.Context, s Scope, r WaitRequest) (gate.Listing, error) {
	q, err := r.query()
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

func log(ctx context.Context, s Scope, r LogRequest) (gate.Trail, error) {
	return s.Gate.Log(ctx, r.Path, r.Before, r.Limit)
}

func diff(ctx context.Context, s Scope, r DiffRequest) (gate.Difference, error) {
	if r.Uncut {
		return s.Gate.DiffUncut(ctx, r.Path, r.From, r.To)
	}
	return s.Gate.Diff(ctx, r.Path, r.From, r.To)
}

func stats(ctx context.Context, s Scope, r StatsRequest) (gate.Stats, error) {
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

func reserve(ctx context.Context, s Scope, r ReserveRequest) (gate.Reservation, error) {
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

func renew(ctx context.Context, s Scope, r RenewRequest) (gate.Reservation, error) {
	ttl, err := Duration("ttl", r.TTL, 0)
	if err != nil {
		return gate.Reservation{}, err
	}
	return s.Gate.Renew(ctx, r.Path, r.Reservation, ttl)
}

func release(ctx context.Context, s Scope, r ReleaseRequest) (struct{}, error) {
	return struct{}{}, s.Gate.Release(ctx, r.Path, r.Reservation)
}

func queue(ctx context.Context, s Scope, r Target) (gate.Queue, error) {
	return s.Gate.Queue(ctx, r.Path)
}

func breakReservation(ctx context.Context, s Scope, r BreakRequest) (gate.Ticket, error) {
	return s.Gate.Break(ctx, r.Path, r.Holder)
}

func purge(ctx context.Context, s Scope, r Target) (struct{}, error) {
	return struct{}{}, s.Gate.Purge(ctx, r.Path)
}
