package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strconv"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/kit/shape"
	"github.com/turngate/turngate/internal/limits"
)

// gateRoutes are the gate's routes whose answers are those of package ops.
func (a app) gateRoutes() []endpoint {
	return []endpoint{
		route(a, "GET /v1/docs", api.List, func(_ *http.Request, q *query) api.ListRequest {
			return api.ListRequest{Prefix: q.Get("prefix"), After: q.Get("after"), Limit: int(q.number("limit")), Deleted: q.flag("deleted"), Glob: q.Get("glob"), Contains: q.Get("contains")}
		}).taking("prefix", "after", "limit", "deleted", "glob", "contains"),
		route(a, "GET /v1/log/{path...}", api.Log, func(r *http.Request, q *query) api.LogRequest {
			return api.LogRequest{Target: target(r), Before: q.number("before"), Limit: int(q.number("limit"))}
		}).taking("before", "limit"),
		route(a, "GET /v1/diff/{path...}", api.Diff, func(r *http.Request, q *query) api.DiffRequest {
			return api.DiffRequest{Target: target(r), From: q.number("from"), To: q.number("to"), Uncut: q.flag("uncut")}
		}).taking("from", "to", "uncut"),
		route(a, "GET /v1/stats", api.Stats, func(_ *http.Request, q *query) api.StatsRequest {
			return api.StatsRequest{Prefix: q.Get("prefix"), Since: q.Get("since")}
		}).taking("prefix", "since"),
		route(a, "POST /v1/reservations/{path...}", api.Reserve, func(r *http.Request, q *query) api.ReserveRequest {
			return api.ReserveRequest{Target: target(r), TTL: q.Get("ttl"), Wait: q.Get("wait")}
		}).taking("ttl", "wait", agentHeader),
		route(a, "PUT /v1/reservations/{path...}", api.Renew, func(r *http.Request, q *query) api.RenewRequest {
			return api.RenewRequest{ReleaseRequest: reservation(r, q), TTL: q.Get("ttl")}
		}).taking("ttl", reservationHeader),
		route(a, "DELETE /v1/reservations/{path...}", api.Release, reservation).taking(reservationHeader),
		route(a, "GET /v1/reservations/{path...}", api.Queue, onlyTarget),
		route(a, "POST /v1/break/{path...}", api.Break, func(r *http.Request, q *query) api.BreakRequest {
			return api.BreakRequest{Target: target(r), Holder: q.Get("holder")}
		}).taking("holder"),
		route(a, "POST /v1/purge/{path...}", api.Purge, onlyTarget),
	}
}

func target(r *http.Request) api.Target { return api.Target{Path: r.PathValue("path")} }

func onlyTarget(r *http.Request, _ *query) api.Target { return target(r) }

func reservation(r *http.Request, _ *query) api.ReleaseRequest {
	return api.ReleaseRequest{Target: target(r), Reservation: r.Header.Get(reservationHeader)}
}

// route serves an operation whose request is in the URL. A client that hangs up
// leaves the queue for a reservation, so it may wait for as long as it likes.
func route[Request, Answer any](a app, pattern string, op api.Op[Request, Answer], parse func(*http.Request, *query) Request) endpoint {
	status := statusOf(op.Answer)
	e := endpoint{pattern: pattern, id: op.Group + "_" + op.Name, summary: op.Description, answers: jsonOf[Answer](), statuses: []int{status}}
	e.serve = a.withBot(func(bot *Bot, w http.ResponseWriter, r *http.Request) error {
		q := query{Values: r.URL.Query(), fields: noFields}
		var err error
		if q.body, err = readBody(w, r, limits.MessageBody); err != nil { // Until it is read, a hang-up goes unnoticed.
			return err
		}
		request := parse(r, &q)
		noteIgnored(w, q.fields.Ignored(q.body))
		if q.err != nil {
			return q.err
		}
		answer, err := op.Do(r.Context(), func(ctx context.Context, call api.Call) ([]byte, error) {
			call.Agent, call.Wait = r.Header.Get(agentHeader), limits.Waiters*limits.ReservationTTL
			return bot.Call(ctx, call)
		}, request)
		if err == nil && status == http.StatusNoContent {
			w.WriteHeader(status)
			return nil
		}
		if err != nil {
			return err
		}
		return answerWith(w, status, answer)
	})
	return e
}

// statusOf has a 202 for input, which is stored and not yet acted on.
func statusOf(answer reflect.Type) int {
	switch answer {
	case reflect.TypeFor[struct{}]():
		return http.StatusNoContent
	case reflect.TypeFor[ingest.Ack](), reflect.TypeFor[api.Retried]():
		return http.StatusAccepted
	default:
		return http.StatusOK
	}
}

// operationRoutes take each operation as JSON, as the NATS service does.
func (a app) operationRoutes() (routes []endpoint) {
	for _, spec := range api.All {
		routes = append(routes, endpoint{
			pattern: "POST /v1/" + spec.Group + "/" + spec.Name, id: "call_" + spec.Group + "_" + spec.Name, summary: spec.Description,
			parameters: []string{agentHeader}, bodies: content{jsonType: spec.Request}, answers: content{jsonType: spec.Answer}, serve: a.call(spec), spec: spec,
		})
	}
	return routes
}

func (a app) call(spec api.Spec) handler {
	limit := int64(limits.DocumentRequest)
	if spec.Name == api.Commit.Name {
		limit = limits.CommitRequest
	}
	return func(w http.ResponseWriter, r *http.Request) error {
		body, err := readBody(w, r, limit)
		if err != nil {
			return err
		}
		noteIgnored(w, spec.Shape.Ignored(body))
		answer, err := a.callBot(r.Context(), api.Call{Group: spec.Group, Operation: spec.Name, Body: body, Agent: r.Header.Get(agentHeader)})
		if err == nil {
			writeAnswer(w, http.StatusOK, jsonType, answer)
		}
		return err
	}
}

func (a app) callBot(ctx context.Context, call api.Call) ([]byte, error) {
	bot, err := a.Bot()
	if err != nil {
		return nil, err
	}
	return bot.Call(ctx, call)
}

func (a app) peers() (peers, error) {
	bot, err := a.Bot()
	if err != nil {
		return peers{}, err
	}
	return peers{Conn: bot.Feed.Conn, Namespace: bot.Feed.Namespace}, nil
}

// query reads optional parameters, and keeps the error of one that is wrong.
type query struct {
	url.Values
	body []byte
	// fields is what has been read of the body.
	fields shape.Shape
	err    error
}

var noFields = shape.Of(reflect.TypeFor[struct{}]())

func (q *query) number(name string) uint64 {
	n, err := strconv.ParseUint(q.Get(name), 10, 63)
	if q.Has(name) && (err != nil || n == 0) {
		q.err = api.NewProblem(http.StatusBadRequest, fmt.Sprintf("%s is %.40q; give a whole number above 0", name, q.Get(name)))
	}
	return n
}

func (q *query) flag(name string) bool {
	on, err := strconv.ParseBool(q.Get(name))
	if q.Has(name) && err != nil {
		q.err = api.NewProblem(http.StatusBadRequest, fmt.Sprintf("%s is %.40q; give true or false", name, q.Get(name)))
	}
	return on
}
