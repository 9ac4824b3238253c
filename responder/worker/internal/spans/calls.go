package spans

import (
	"cmp"
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/tracing"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// Call is the span of a call to a model or a receiver. The zero value records nothing.
type Call struct{ span trace.Span }

// Ask starts the span of a draft's model call, and returns the context for that call.
func (r Recorder) Ask(ctx context.Context, t Turn, d journal.Draft, now time.Time) (context.Context, Call) {
	if r.Tracer == nil {
		return t.Trace.Attach(ctx), Call{}
	}
	name := "invoke_agent"
	attributes := []attribute.KeyValue{attribute.String("gen_ai.operation.name", name)}
	if r.Provider != "" {
		name = "chat " + r.Model
		attributes = []attribute.KeyValue{
			attribute.String("gen_ai.operation.name", "chat"),
			attribute.String("gen_ai.provider.name", r.Provider),
			attribute.String("gen_ai.request.model", r.Model),
		}
	}
	attributes = append(attributes, attribute.Int("turngate.attempt", len(d.Calls)+d.MoreCalls))
	draft := trace.SpanContextFromContext(r.within(t)).WithSpanID(tracing.SpanID(nameOf(d)))
	return r.call(ctx, trace.ContextWithSpanContext(context.Background(), draft), t, name, now, attributes)
}

// Deliver starts the span of one send to a receiver, and returns the context for that send.
func (r Recorder) Deliver(ctx context.Context, t Turn, receiver string, attempt int, now time.Time) (context.Context, Call) {
	if r.Tracer == nil {
		return t.Trace.Attach(ctx), Call{}
	}
	return r.call(ctx, r.within(t), t, "deliver "+receiver, now, []attribute.KeyValue{attribute.Int("turngate.attempt", attempt)})
}

// call gives the callee only the span's ids, so that a Go model or receiver can neither end it nor write text into it.
func (r Recorder) call(ctx, parent context.Context, t Turn, name string, now time.Time, attributes []attribute.KeyValue) (context.Context, Call) {
	span := r.start(parent, t, name, trace.WithTimestamp(now), trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(attributes...))
	return trace.ContextWithRemoteSpanContext(ctx, span.SpanContext()), Call{span}
}

// Answered notes what a model call has returned.
func (c Call) Answered(answer turn.Answer) {
	if c.span == nil {
		return
	}
	if usage := answer.Usage; usage != nil {
		c.span.SetAttributes(attribute.Int("gen_ai.usage.input_tokens", usage.Input), attribute.Int("gen_ai.usage.output_tokens", usage.Output))
		if usage.Cached > 0 {
			c.span.SetAttributes(attribute.Int("gen_ai.usage.cache_read.input_tokens", usage.Cached))
		}
		if usage.Estimated {
			c.span.SetAttributes(attribute.Bool("turngate.estimated", true))
		}
	}
	if answer.Cancelled {
		c.span.SetAttributes(attribute.Bool("turngate.cancelled", true))
	}
	if answer.Error != "" {
		fail(c.span, cmp.Or(string(answer.Cause), "_OTHER"))
	}
}

// Sent notes what became of a send.
func (c Call) Sent(part journal.Part) {
	if c.span == nil {
		return
	}
	c.span.SetAttributes(attribute.String("turngate.result", string(part.Result)))
	if part.Error != "" {
		fail(c.span, string(part.Result))
	}
}

// End ends the span.
func (c Call) End(now time.Time) {
	if c.span != nil {
		c.span.End(trace.WithTimestamp(now))
	}
}
