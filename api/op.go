package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/kit/shape"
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
}

// Writes reports whether the operation changes documents or their reservations.
func (s Spec) Writes() bool { return s.Group == GateGroup && !s.ReadOnly }

// Op is an operation with its types.
type Op[Request, Answer any] struct{ Spec }

func define[Request, Answer any](spec Spec) Op[Request, Answer] {
	spec.Request = reflect.TypeFor[Request]()
	spec.Answer = reflect.TypeFor[Answer]()
	spec.Shape = shape.Of(spec.Request)
	if spec.Group == GateGroup {
		spec.Shape.Fields[LeanField] = shape.Shape{}
	}
	return Op[Request, Answer]{spec}
}

// The groups of operations, which are part of their subjects and routes.
const (
	GateGroup  = "gate"
	TurnsGroup = "turns"
)

// All is every operation.
var All = slices.Concat(Gate, Turns)

// AgentHeader names the writer of a request that does not name one itself, over HTTP and NATS.
const AgentHeader = "Turngate-Agent"

// IgnoredField is in an answer or a problem if the request had fields to no effect.
const IgnoredField = "ignored"

// Do calls the operation through a caller, as a client does.
func (o Op[Request, Answer]) Do(ctx context.Context, caller Caller, request Request) (answer Answer, err error) {
	body, err := jsontext.Marshal(request)
	if err != nil {
		return answer, err
	}
	body, err = caller(ctx, Call{Group: o.Group, Operation: o.Name, Body: body})
	if err != nil {
		return answer, err
	}
	err = json.Unmarshal(body, &answer)
	return answer, err
}

// Decode reads a JSON request, and ignores fields that it does not know. An empty one has no fields.
func Decode[Request any](body []byte) (request Request, err error) {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	if !utf8.Valid(body) {
		return request, BadRequest("the request is not UTF-8; encode it as UTF-8")
	}
	if len(bytes.TrimSpace(body)) > 0 {
		request, err = shape.Decode[Request](body)
	}
	if err != nil {
		err = cmp.Or(jsontext.Check(body), err)
		return request, BadRequest("the request is not a JSON object of the right shape: %v", jsontext.Describe(err))
	}
	return request, nil
}
