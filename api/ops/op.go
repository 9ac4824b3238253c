// Package ops defines the operations once, as JSON requests and answers. The
// NATS service, MCP, HTTP and the command line all serve or call these tables.
package ops

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/api/problem"
	"github.com/turngate/turngate/api/shape"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/intake"
	"github.com/turngate/turngate/internal/journal/feed"
	"github.com/turngate/turngate/internal/kit/jsontext"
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
	// Lean is the type of the lean answer, if that differs.
	Lean reflect.Type
	// Shape is the fields that a request may have.
	Shape shape.Shape

	serve func(ctx context.Context, s Scope, body []byte) ([]byte, error)
}

// Op is an operation with its types.
type Op[Request, Answer any] struct {
	Spec
	// Run carries it out in this process.
	Run runFunc[Request, Answer]
}

type runFunc[Request, Answer any] = func(context.Context, Scope, Request) (Answer, error)

// The groups of operations, which are part of their subjects and routes.
const (
	GateGroup  = "gate"
	TurnsGroup = "turns"
)

// All is every operation.
var All = slices.Concat(Gate, Turns)

// Backend is the bot that operations run on.
type Backend struct {
	Feed   feed.Feed
	Gate   *gate.Gate
	Admin  *admin.Admin
	Intake *intake.Intake
	Claim  func(ctx context.Context, draft, note string) error
	// Stopping ends when the bot begins to stop.
	Stopping context.Context
}

// ErrStopping means that the bot has begun to stop.
var ErrStopping = errors.New("turngate is stopping; use another worker")

// Scope is what an operation runs with: the bot, and the defaults of the [Call].
type Scope struct {
	*Backend
	Agent string
	Wait  time.Duration
}

func define[Request, Answer any](spec Spec, run runFunc[Request, Answer]) Op[Request, Answer] {
	spec.Group, spec.Request, spec.Answer = cmp.Or(spec.Group, GateGroup), reflect.TypeFor[Request](), reflect.TypeFor[Answer]()
	if spec.Shape = shape.Of(spec.Request); spec.Group == GateGroup {
		spec.Shape.Fields[LeanField] = shape.Shape{}
	}
	spec.serve = func(ctx context.Context, s Scope, body []byte) ([]byte, error) {
		request, err := Decode[Request](body)
		if err != nil {
			return nil, err
		}
		return encoded(run(ctx, s, request))
	}
	return Op[Request, Answer]{Spec: spec, Run: run}
}

func encoded[Answer any](answer Answer, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return jsontext.Marshal(answer)
}

// IgnoredField is in an answer or a problem if the request had fields to no effect.
const IgnoredField = "ignored"

// NamingIgnored adds the names of such fields, if there are any, to an answer or a problem.
func NamingIgnored(object []byte, names []string) []byte {
	if len(names) == 0 {
		return object
	}
	return jsontext.WithMember(object, IgnoredField, names)
}

// Do calls the operation through a caller, as a client does.
func (o Op[Request, Answer]) Do(ctx context.Context, caller Caller, request Request) (answer Answer, err error) {
	body, err := jsontext.Marshal(request)
	if err == nil {
		body, err = caller(ctx, Call{Group: o.Group, Operation: o.Name, Body: body})
	}
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	return answer, err
}

// Call is the [Caller] for this process.
func (b *Backend) Call(ctx context.Context, call Call) ([]byte, error) {
	i := slices.IndexFunc(All, func(spec Spec) bool { return spec.Group == call.Group && spec.Name == call.Operation })
	if i < 0 {
		return nil, problem.New(http.StatusNotFound, fmt.Sprintf("there is no operation %.40q; `nats micro info` lists them", call.Operation))
	}
	return All[i].serve(ctx, Scope{Backend: b, Agent: call.Agent, Wait: call.Wait}, call.Body)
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
		return request, badRequest("the request is not a JSON object of the right shape: %v", jsontext.Describe(err))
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
