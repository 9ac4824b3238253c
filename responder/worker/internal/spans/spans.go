// Package spans describes turns as OpenTelemetry spans.
//
// A turn continues the trace of its newest message that has one, and otherwise begins its own. The
// ids of turns and drafts follow from what the log records, so the spans of several workers fit together.
//
// No span has a message, a reply, metadata or the text of an error, since an error may quote a message.
package spans

import (
	"context"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/tracing"
)

// Recorder makes spans. With no Tracer it makes none, and only passes each turn's trace on.
type Recorder struct {
	Tracer trace.Tracer
	// Provider and Model are those of a chat model, and are empty for an agent.
	Provider, Model string
}

// Turn is the turn that a span belongs to.
type Turn struct {
	Key    names.Key
	ID     string
	Trace  tracing.Context
	Inputs []ledger.Input
}

// Stored exports what an outcome or a discard tells of, once it is in the log.
func (r Recorder) Stored(t Turn, record journal.Record, now time.Time) {
	switch record := record.(type) {
	case journal.Discard:
		// The turn may end in a later message's trace, so there this draft would have no parent.
		parent := t.Trace.Attach(context.Background())
		if t.Trace.Parent == "" {
			parent = r.within(t)
		}
		r.draft(parent, t, record.Draft, record.At)
	case journal.Outcome:
		if record.Result != journal.Noted && record.Resends == 0 {
			r.outcome(t, record, now)
		}
	}
}

func (r Recorder) outcome(t Turn, o journal.Outcome, now time.Time) {
	began, ready := o.At, o.At
	if len(t.Inputs) > 0 {
		began = t.Inputs[0].At
	}
	span := r.turn(t, trace.WithTimestamp(began), linksTo(t.Inputs), trace.WithAttributes(
		attribute.String("turngate.result", string(o.Result)),
		attribute.StringSlice("turngate.message.ids", o.Answers),
		attribute.Int("turngate.discards", o.Discards),
		attribute.Bool("turngate.overtaken", o.Overtaken),
	))
	parent := trace.ContextWithSpan(context.Background(), span)
	if last := len(o.Drafts) - 1; last >= 0 && o.Drafts[last].Discarded == "" {
		ready = r.draft(parent, t, o.Drafts[last], o.At)
	}
	r.start(parent, t, "commit", trace.WithTimestamp(ready)).End(trace.WithTimestamp(now))
	if o.Result == journal.Failed {
		fail(span, string(o.Result))
	}
	span.End(trace.WithTimestamp(now))
}

// draft exports a draft and its window, which last no longer than until it was stored. It returns when both had ended.
func (r Recorder) draft(parent context.Context, t Turn, d journal.Draft, stored time.Time) time.Time {
	if len(d.Calls) == 0 {
		return stored
	}
	closed, ended := d.Closed, d.Calls[len(d.Calls)-1].Ended
	if closed.After(stored) {
		closed = stored
	}
	if ended.IsZero() {
		ended = stored
	}
	r.start(parent, t, "window", trace.WithTimestamp(d.Opened)).End(trace.WithTimestamp(closed))
	span := r.start(tracing.Named(parent, nameOf(d)), t, "draft", trace.WithTimestamp(d.Calls[0].Started), linksTo(t.Inputs),
		trace.WithAttributes(attribute.String("turngate.worker", d.Worker), attribute.Bool("turngate.speculative", d.Speculative)))
	if d.Discarded != "" {
		span.SetAttributes(attribute.String("turngate.discarded", string(d.Discarded)))
	}
	span.End(trace.WithTimestamp(ended))
	if closed.After(ended) {
		return closed
	}
	return ended
}

// nameOf identifies a draft as [journal.Draft.Is] does.
func nameOf(d journal.Draft) string {
	return d.Worker + " " + strconv.FormatInt(d.Calls[0].Started.UnixNano(), 10)
}

// turn starts the turn's own span. Every worker gets the same ids for it, and the same verdict from the sampler.
func (r Recorder) turn(t Turn, options ...trace.SpanStartOption) trace.Span {
	parent := tracing.Named(t.Trace.Attach(context.Background()), t.ID)
	return r.start(parent, t, "turn", append(options, trace.WithSpanKind(trace.SpanKindConsumer))...)
}

// within returns a context whose span is the turn's. That copy is never ended, so only the worker that commits exports one.
func (r Recorder) within(t Turn) context.Context {
	return trace.ContextWithSpan(context.Background(), r.turn(t))
}

func (r Recorder) start(parent context.Context, t Turn, name string, options ...trace.SpanStartOption) trace.Span {
	_, span := r.Tracer.Start(parent, name, append(options, trace.WithAttributes(
		attribute.String("gen_ai.conversation.id", t.Key.Conversation()), attribute.String("turngate.turn.id", t.ID)))...)
	return span
}

func linksTo(inputs []ledger.Input) trace.SpanStartOption {
	var links []trace.Link
	for _, in := range inputs {
		if in.Trace.Parent != "" {
			links = append(links, trace.LinkFromContext(in.Trace.Attach(context.Background()), attribute.String("messaging.message.id", in.ID)))
		}
	}
	return trace.WithLinks(links...)
}

// fail takes one of turngate's own words for a kind of failure, and never an error's text.
func fail(span trace.Span, kind string) {
	span.SetAttributes(attribute.String("error.type", kind))
	span.SetStatus(codes.Error, "")
}
