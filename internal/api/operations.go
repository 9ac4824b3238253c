package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/ops"
	"github.com/turngate/turngate/internal/problem"
)

// operationRoutes are the routes whose answers are those of package ops.
func (a api) operationRoutes() map[string]handler {
	return map[string]handler{
		"POST /v1/gate/{operation}": a.operations(ops.GateGroup),
		"GET /v1/docs": route(a, ops.List, func(_ *http.Request, q *query) ops.ListRequest {
			return ops.ListRequest{Prefix: q.Get("prefix"), After: q.Get("after"), Limit: int(q.number("limit"))}
		}),
		"GET /v1/log/{path...}": route(a, ops.Log, func(r *http.Request, q *query) ops.LogRequest {
			return ops.LogRequest{Target: target(r), Before: q.number("before"), Limit: int(q.number("limit"))}
		}),
		"GET /v1/diff/{path...}": route(a, ops.Diff, func(r *http.Request, q *query) ops.DiffRequest {
			return ops.DiffRequest{Target: target(r), From: q.number("from"), To: q.number("to")}
		}),
		"GET /v1/stats": route(a, ops.Stats, func(_ *http.Request, q *query) ops.StatsRequest {
			return ops.StatsRequest{Prefix: q.Get("prefix"), Since: q.Get("since")}
		}),
		"POST /v1/reservations/{path...}": route(a, ops.Reserve, func(r *http.Request, q *query) ops.ReserveRequest {
			return ops.ReserveRequest{Target: target(r), TTL: q.Get("ttl"), Wait: q.Get("wait")}
		}),
		"PUT /v1/reservations/{path...}": route(a, ops.Renew, func(r *http.Request, q *query) ops.RenewRequest {
			return ops.RenewRequest{ReleaseRequest: reservation(r, q), TTL: q.Get("ttl")}
		}),
		"DELETE /v1/reservations/{path...}": route(a, ops.Release, reservation),
	}
}

func target(r *http.Request) ops.Target { return ops.Target{Path: r.PathValue("path")} }

func reservation(r *http.Request, _ *query) ops.ReleaseRequest {
	return ops.ReleaseRequest{Target: target(r), Reservation: r.Header.Get(reservationHeader)}
}

// route serves an operation whose request is in the URL. A client that hangs up
// leaves the queue for a reservation, so it may wait for as long as it likes.
func route[Request, Answer any](a api, op ops.Op[Request, Answer], parse func(*http.Request, *query) Request) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		q := query{Values: r.URL.Query()}
		var err error
		if q.body, err = readBody(w, r, limits.MessageBody); err != nil { // Until it is read, a hang-up goes unnoticed.
			return err
		}
		request := parse(r, &q)
		if q.err != nil {
			return q.err
		}
		answer, err := op.Do(r.Context(), func(ctx context.Context, call ops.Call) ([]byte, error) {
			call.Agent, call.Wait = r.Header.Get(agentHeader), limits.Waiters*limits.ReservationTTL
			return a.Service.Call(ctx, call)
		}, request)
		if err == nil {
			writeAnswer(w, answer)
		}
		return err
	}
}

// writeAnswer has a 202 for input, which is stored and not yet acted on.
func writeAnswer[Answer any](w http.ResponseWriter, answer Answer) {
	switch any(answer).(type) {
	case struct{}:
		w.WriteHeader(http.StatusNoContent)
	case ingest.Ack, ops.Retried:
		writeJSON(w, http.StatusAccepted, "application/json", answer)
	default:
		writeJSON(w, http.StatusOK, "application/json", answer)
	}
}

func (a api) operations(group string) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		body, err := readBody(w, r, limits.DocumentRequest)
		if err != nil {
			return err
		}
		answer, err := a.Service.Call(r.Context(), ops.Call{Group: group, Operation: r.PathValue("operation"), Body: body, Agent: r.Header.Get(agentHeader)})
		if err == nil {
			writeJSON(w, http.StatusOK, "application/json", json.RawMessage(answer))
		}
		return err
	}
}

// query reads optional parameters, and keeps the error of one that is wrong.
type query struct {
	url.Values
	body []byte
	err  error
}

func (q *query) number(name string) uint64 {
	n, err := strconv.ParseUint(q.Get(name), 10, 63)
	if q.Has(name) && (err != nil || n == 0) {
		q.err = problem.New(http.StatusBadRequest, fmt.Sprintf("%s is %.40q; give a whole number above 0", name, q.Get(name)))
	}
	return n
}

func (q *query) flag(name string) bool {
	on, err := strconv.ParseBool(q.Get(name))
	if q.Has(name) && err != nil {
		q.err = problem.New(http.StatusBadRequest, fmt.Sprintf("%s is %.40q; give true or false", name, q.Get(name)))
	}
	return on
}
