package httpapi

import (
	"context"
	"net/http"
	"reflect"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/kit/shape"
	"github.com/turngate/turngate/internal/limits"
)

// gateRoutes are the gate's routes whose answers are those of its operations.
func (a app) gateRoutes() []endpoint {
	return []endpoint{
		a.route("GET /v1/docs", api.List.Spec, prefixQuery, afterQuery, limitQuery, deletedQuery, globQuery, containsQuery),
		a.route("GET /v1/log/{path...}", api.Log.Spec, beforeQuery, limitQuery),
		a.route("GET /v1/diff/{path...}", api.Diff.Spec, fromQuery, toQuery, uncutQuery),
		a.route("GET /v1/stats", api.Stats.Spec, prefixQuery, sinceQuery),
		a.route("POST /v1/reservations/{path...}", api.Reserve.Spec, ttlQuery, waitQuery, agentHeader),
		a.route("PUT /v1/reservations/{path...}", api.Renew.Spec, ttlQuery, reservationHeader),
		a.route("DELETE /v1/reservations/{path...}", api.Release.Spec, reservationHeader),
		a.route("GET /v1/reservations/{path...}", api.Queue.Spec),
		a.route("POST /v1/break/{path...}", api.Break.Spec, holderQuery),
		a.route("POST /v1/purge/{path...}", api.Purge.Spec),
	}
}

// route serves an operation whose request is all in the path and the parameters.
func (a app) route(pattern string, op api.Spec, parameters ...parameter) endpoint {
	return a.serving(op, endpoint{pattern: pattern, parameters: parameters})
}

// routeWithBody also takes a body, with those of the request's fields that are not in the path.
func (a app) routeWithBody(pattern string, op api.Spec, parameters ...parameter) endpoint {
	return a.serving(op, endpoint{pattern: pattern, parameters: parameters, bodies: content{jsonType: op.Request}})
}

// serving completes an endpoint that puts an operation's JSON together from a request's parts.
// A client that hangs up leaves the queue for a reservation, so it may wait for as long as it likes.
func (a app) serving(op api.Spec, e endpoint) endpoint {
	status := statusOf(op.Answer)
	e.id = op.Group + "_" + op.Name
	e.summary = op.Description
	e.answers = content{jsonType: op.Answer}
	e.statuses = []int{status}
	e.writes = op.Writes()
	parameters, fields := e.allParameters(), e.bodyFields()
	e.serve = func(w http.ResponseWriter, r *http.Request) error {
		body, err := readBody(w, r, limits.MessageBody) // Until it is read, a hang-up goes unnoticed.
		if err != nil {
			return err
		}
		if err := e.checkBody(w, fields, body); err != nil {
			return err
		}
		request := e.objectOf(body)
		for _, p := range parameters {
			if request, err = p.addTo(request, r); err != nil {
				return err
			}
		}
		call := api.Call{Group: op.Group, Operation: op.Name, Body: request, Wait: limits.Waiters * limits.ReservationTTL}
		return a.answerCall(w, r, call, status)
	}
	return e
}

// bodyFields returns the fields that are read from the body of an operation's route.
func (e endpoint) bodyFields() shape.Shape {
	if e.bodies == nil {
		return noFields
	}
	fields := shape.Of(e.bodies[jsonType])
	for _, p := range wildcardsIn(e.pattern) {
		delete(fields.Fields, p.field)
	}
	return fields
}

var noFields = shape.Of(reflect.TypeFor[struct{}]())

// objectOf returns the JSON to which the parameters are added. It is empty unless the route takes a body and has got one.
func (e endpoint) objectOf(body []byte) []byte {
	if e.bodies == nil {
		body = nil
	}
	return jsontext.OrEmptyObject(body)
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
	for _, op := range api.All {
		routes = append(routes, a.operationRoute(op))
	}
	return routes
}

func (a app) operationRoute(op api.Spec) endpoint {
	e := endpoint{
		pattern: "POST /v1/" + op.Group + "/" + op.Name, id: "call_" + op.Group + "_" + op.Name, summary: op.Description,
		parameters: []parameter{agentHeader}, bodies: content{jsonType: op.Request}, answers: content{jsonType: op.Answer}, writes: op.Writes(), spec: op,
	}
	limit := int64(limits.DocumentRequest)
	if op.Name == api.Commit.Name {
		limit = limits.CommitRequest
	}
	e.serve = func(w http.ResponseWriter, r *http.Request) error {
		body, err := readBody(w, r, limit)
		if err != nil {
			return err
		}
		if err := e.checkBody(w, op.Shape, body); err != nil {
			return err
		}
		return a.answerCall(w, r, api.Call{Group: op.Group, Operation: op.Name, Body: body}, http.StatusOK)
	}
	return e
}

// answerCall carries a call out as the request's agent, and sends its answer.
func (a app) answerCall(w http.ResponseWriter, r *http.Request, call api.Call, status int) error {
	call.Agent = agentHeader.text(r)
	answer, err := a.callBot(r.Context(), call)
	switch {
	case err != nil:
		return err
	case status == http.StatusNoContent:
		w.WriteHeader(status)
	default:
		writeAnswer(w, status, jsonType, answer)
	}
	return nil
}

func (a app) callBot(ctx context.Context, call api.Call) ([]byte, error) {
	bot, err := a.Bot()
	if err != nil {
		return nil, err
	}
	return bot.Call(ctx, call)
}
