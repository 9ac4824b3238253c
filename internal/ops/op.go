// Package ops defines the gate's operations once, as JSON requests and answers.
// The NATS service, MCP, POST /v1/gate/{operation} and the command line all
// serve or call this one table.
package ops

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/problem"
)

// Call is one request for an operation.
type Call struct {
	Operation string
	Body      []byte
	// Agent and Wait are for a request that does not give its own.
	Agent string
	Wait  time.Duration
}

// Caller carries a call to a gate, near or far, and returns its answer as JSON.
type Caller func(ctx context.Context, call Call) ([]byte, error)

// Spec describes an operation to those who serve it.
type Spec struct {
	Name        string
	Description string
	ReadOnly    bool
	Request     reflect.Type

	serve func(ctx context.Context, g *gate.Gate, call Call) ([]byte, error)
}

// Op is an operation with its types.
type Op[Request, Answer any] struct{ Spec }

// scope is what an operation runs with.
type scope struct {
	gate *gate.Gate
	Call
}

func define[Request, Answer any](spec Spec, run func(context.Context, scope, Request) (Answer, error)) Op[Request, Answer] {
	spec.Request = reflect.TypeFor[Request]()
	spec.serve = func(ctx context.Context, g *gate.Gate, call Call) ([]byte, error) {
		request, err := Decode[Request](call.Body)
		if err != nil {
			return nil, err
		}
		answer, err := run(ctx, scope{g, call}, request)
		if err != nil {
			return nil, err
		}
		return journal.Marshal(answer)
	}
	return Op[Request, Answer]{spec}
}

// Do calls the operation.
func (o Op[Request, Answer]) Do(ctx context.Context, caller Caller, request Request) (answer Answer, err error) {
	body, err := journal.Marshal(request)
	if err == nil {
		body, err = caller(ctx, Call{Operation: o.Name, Body: body})
	}
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	return answer, err
}

// Serve runs a call on a gate.
func Serve(ctx context.Context, g *gate.Gate, call Call) ([]byte, error) {
	i := slices.IndexFunc(All, func(spec Spec) bool { return spec.Name == call.Operation })
	if i < 0 {
		return nil, problem.New(http.StatusNotFound, fmt.Sprintf("the gate has no operation %.40q; see docs/gate-api.md", call.Operation))
	}
	return All[i].serve(ctx, g, call)
}

// Decode reads a JSON request, and ignores fields that it does not know. An empty one has no fields.
func Decode[Request any](body []byte) (request Request, err error) {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if !utf8.Valid(body) {
		return request, badRequest("the request is not UTF-8; encode it as UTF-8")
	}
	if len(body) > 0 {
		err = json.Unmarshal(body, &request)
	}
	if wrongType, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrongType.Field != "" {
		return request, badRequest("the field %q cannot be the JSON %s; send a %s", wrongType.Field, wrongType.Value, jsonKind(wrongType.Type))
	}
	if err != nil {
		return request, badRequest("the request is not a JSON object (%v); send one", err)
	}
	return request, nil
}

func jsonKind(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Int, reflect.Uint64:
		return "whole number"
	case reflect.Slice:
		return "list"
	case reflect.Struct:
		return "JSON object"
	default:
		return t.Kind().String()
	}
}

func badRequest(format string, args ...any) error {
	return problem.New(http.StatusBadRequest, fmt.Sprintf(format, args...))
}

// Duration reads an optional field or parameter such as "30s".
func Duration(name, value string, otherwise time.Duration) (time.Duration, error) {
	if value == "" {
		return otherwise, nil
	}
	d, err := time.ParseDuration(value)
	if err != nil || d < 0 {
		return 0, badRequest("%s is %.40q; give a duration with its unit, such as 30s or 5m", name, value)
	}
	return d, nil
}
