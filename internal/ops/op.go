// Package ops defines the operations once, as JSON requests and answers. The
// NATS service, MCP, HTTP and the command line all serve or call these tables.
package ops

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/problem"
)

// Call is one request for an operation.
type Call struct {
	Group, Operation string
	Body             []byte
	// Agent and Wait are for a request that does not give its own.
	Agent string
	Wait  time.Duration
}

// Caller carries a call to a backend, near or far, and returns its answer as JSON.
type Caller func(ctx context.Context, call Call) ([]byte, error)

// Spec describes an operation to those who serve it.
type Spec struct {
	Group, Name     string
	Description     string
	ReadOnly        bool
	Request, Answer reflect.Type

	serve func(ctx context.Context, b Backend, call Call) ([]byte, error)
}

// Op is an operation with its types.
type Op[Request, Answer any] struct{ Spec }

// The groups of operations, which are part of their subjects and routes.
const (
	GateGroup  = "gate"
	TurnsGroup = "turns"
)

// All is every operation.
var All = slices.Concat(Gate, Turns)

// Backend is what operations run on.
type Backend struct {
	Gate     *gate.Gate
	Admin    *admin.Admin
	Producer *ingest.Producer
	// Send, Edit and Typing are the producer's, behind the check for room.
	Send   func(ctx context.Context, conversation string, m ingest.Message) (ingest.Ack, error)
	Edit   func(ctx context.Context, conversation, id, text string) (ingest.Ack, error)
	Typing func(ctx context.Context, conversation string) (ingest.Ack, error)
	// Pace refuses input for a conversation that gets too much.
	Pace  func(conversation string) error
	Claim func(ctx context.Context, draft, note string) error
}

// scope is what an operation runs with.
type scope struct {
	Backend
	Call
}

func define[Request, Answer any](spec Spec, run func(context.Context, scope, Request) (Answer, error)) Op[Request, Answer] {
	spec.Group, spec.Request, spec.Answer = cmp.Or(spec.Group, GateGroup), reflect.TypeFor[Request](), reflect.TypeFor[Answer]()
	spec.serve = func(ctx context.Context, b Backend, call Call) ([]byte, error) {
		request, err := Decode[Request](call.Body)
		if err != nil {
			return nil, err
		}
		answer, err := run(ctx, scope{b, call}, request)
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
		body, err = caller(ctx, Call{Group: o.Group, Operation: o.Name, Body: body})
	}
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	return answer, err
}

// Serve runs a call.
func Serve(ctx context.Context, b Backend, call Call) ([]byte, error) {
	i := slices.IndexFunc(All, func(spec Spec) bool { return spec.Group == call.Group && spec.Name == call.Operation })
	if i < 0 {
		return nil, problem.New(http.StatusNotFound, fmt.Sprintf("there is no operation %.40q; `nats micro info` lists them", call.Operation))
	}
	return All[i].serve(ctx, b, call)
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
	if err != nil {
		return request, badRequest("the request is not a JSON object of the right shape: %v", journal.DescribeJSONError(err))
	}
	return request, nil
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
