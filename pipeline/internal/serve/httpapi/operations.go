package httpapi

import (
	"context"
	"maps"
	"net/http"
	"reflect"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/kit/shape"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/serve/ops"
)

// gateRoutes are the gate's routes whose answers are those of its operations.
func (a app) gateRoutes() []endpoint {
	return []endpoint{
		a.route("GET /v1/docs", api.List.Spec, prefixQuery, afterQuery, limitQuery, deletedQuery, staleQuery, globQuery, containsQuery),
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
	return a.resource(op, endpoint{pattern: pattern, parameters: parameters})
}

// routeWithBody also takes a body, with those of the request's fields that are not in the path.
func (a app) routeWithBody(pattern string, op api.Spec, parameters ...parameter) endpoint {
	return a.resource(op, endpoint{pattern: pattern, parameters: parameters, bodies: content{jsonType: op.Request}})
}

// resource completes a route that names what it acts on. It answers input with a 202, since that is stored and not yet acted on.
func (a app) resource(op api.Spec, e endpoint) endpoint {
	e.id = op.Group + "_" + op.Name
	status := http.StatusOK
	switch op.Answer {
	case reflect.TypeFor[struct{}]():
		status = http.StatusNoContent
	case reflect.TypeFor[chat.Ack](), reflect.TypeFor[api.Retried]():
		status = http.StatusAccepted
	}
	// A client that hangs up leaves the queue for a reservation, so it may wait for as long as it likes.
	return a.serving(op, e, status, limits.MessageBody, limits.Waiters*limits.ReservationTTL)
}

// operationRoutes take each operation as JSON, as the NATS service does.
func (a app) operationRoutes() (routes []endpoint) {
	for _, op := range api.All {
		e := endpoint{
			pattern: "POST /v1/" + op.Group + "/" + op.Name, id: "call_" + op.Group + "_" + op.Name,
			parameters: []parameter{agentHeader}, bodies: content{jsonType: op.Request}, spec: op,
		}
		bodyLimit := int64(limits.CallRequest)
		if op.Group == api.GateGroup && op.Writes() {
			bodyLimit = limits.DocumentRequest
		}
		routes = append(routes, a.serving(op, e, http.StatusOK, bodyLimit, ops.DefaultWait))
	}
	return routes
}

// serving completes an endpoint that puts an operation's JSON together from a request's body and parameters, and carries it out.
func (a app) serving(op api.Spec, e endpoint, status int, bodyLimit int64, wait time.Duration) endpoint {
	e.summary = op.Description
	e.answers = content{jsonType: op.Answer}
	e.statuses = []int{status}
	e.writes = op.Writes()
	e.forStaff = isForStaff(op)
	parameters, fields := e.allParameters(), e.bodyFields(op)
	read := readBody
	if op.Writes() {
		read = readUpload
	}
	e.serve = func(w http.ResponseWriter, r *http.Request) error {
		body, err := read(w, r, bodyLimit) // Until it is read, a hang-up goes unnoticed.
		if err != nil {
			return err
		}
		if err := e.checkBody(w, fields, body); err != nil {
			return err
		}
		if e.bodies == nil {
			body = nil
		}
		call := api.Call{Group: op.Group, Operation: op.Name, Body: jsontext.OrEmptyObject(body), Agent: agentHeader.text(r), Wait: wait}
		for _, p := range parameters {
			if call.Body, err = p.addTo(call.Body, r); err != nil {
				return err
			}
		}
		if e.forStaff && a.roleOf(r) == staff {
			if call.Body, err = a.bodyForStaff(r.Context(), call); err != nil {
				return err
			}
		}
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
	return e
}

var noFields = shape.Of(reflect.TypeFor[struct{}]())

// bodyFields returns the fields of an operation that its route reads from the body.
func (e endpoint) bodyFields(op api.Spec) shape.Shape {
	if e.bodies == nil {
		return noFields
	}
	fields := maps.Clone(op.Shape.Fields)
	for _, p := range wildcardsIn(e.pattern) {
		delete(fields, p.field)
	}
	return shape.Shape{Fields: fields}
}

func (a app) callBot(ctx context.Context, call api.Call) ([]byte, error) {
	bot, err := a.Bot()
	if err != nil {
		return nil, err
	}
	return bot.Call(ctx, call)
}
