package ops

import (
	"cmp"
	"context"
	"errors"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/pipeline/internal/serve/lean"
)

func reserve(ctx context.Context, s Scope, r api.ReserveRequest) (gate.Reservation, error) {
	ttl, ttlErr := Duration("ttl", r.TTL, 0)
	length, waitErr := Duration("wait", r.Wait, s.Wait)
	if err := cmp.Or(ttlErr, waitErr); err != nil {
		return gate.Reservation{}, err
	}
	ctx, cancel := s.Waiting(ctx, length)
	defer cancel()
	reservation, err := s.Gate.Reserve(ctx, r.Path, cmp.Or(r.Agent, s.Agent), ttl)
	if errors.Is(err, context.Canceled) {
		err = ErrStopping
	}
	return reservation, err
}

func take(ctx context.Context, s Scope, r api.TakeRequest) (api.Task, error) {
	task, err := takeTask(ctx, s, r)
	return api.Task{Task: task, Body: api.BodyOf(task.Content)}, err
}

func leanTake(ctx context.Context, s Scope, r api.TakeRequest) (api.LeanTask, error) {
	task, err := takeTask(ctx, s, r)
	if err != nil {
		return api.LeanTask{}, err
	}
	doc, err := lean.Read(task.Document, api.Range{})
	doc.Replayed = task.Replayed
	if doc.Next != (api.Next{}) {
		doc.Note += " Send them to get, with this path."
	}
	return api.LeanTask{LeanDocument: doc, Reservation: task.Reservation, Takes: task.Takes}, err
}

func takeTask(ctx context.Context, s Scope, r api.TakeRequest) (gate.Task, error) {
	ttl, ttlErr := Duration("ttl", r.TTL, 0)
	length, waitErr := Duration("wait", r.Wait, 0)
	if err := cmp.Or(ttlErr, waitErr); err != nil {
		return gate.Task{}, err
	}
	ctx, cancel := s.UntilStopping(ctx)
	defer cancel()
	task, err := s.Gate.Take(ctx, r.Prefix, gate.TakeOptions{Agent: cmp.Or(r.Agent, s.Agent), TTL: ttl, Wait: length, IdempotencyKey: r.IdempotencyKey})
	if errors.Is(err, context.Canceled) {
		err = ErrStopping
	}
	return task, err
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

func queues(ctx context.Context, s Scope, r api.QueuesRequest) (api.QueueList, error) {
	found, err := s.Gate.Queues(ctx, r.Prefix)
	return api.QueueList{Queues: found}, err
}
