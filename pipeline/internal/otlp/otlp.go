// Package otlp exports spans with OpenTelemetry's own exporter for HTTP, if OpenTelemetry's variables name a collector.
//
// Ending a span never waits: spans are sent in batches from a bounded queue, and are dropped if
// that is full or the collector stays away. The program's global tracer and error handler are left alone.
package otlp

import (
	"context"
	"log/slog"
	"regexp"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/tracing"
)

// retry begins sooner than the exporter's default, so that a batch has several tries before its time is up.
var retry = otlptracehttp.RetryConfig{Enabled: true, InitialInterval: 250 * time.Millisecond, MaxInterval: 4 * time.Second, MaxElapsedTime: 10 * time.Second}

// Exporter has a tracer provider of its own. A nil one exports nothing.
type Exporter struct {
	provider *sdktrace.TracerProvider
	sender   sdktrace.SpanExporter
}

// Start returns the exporter that the environment asks for, or nil if it asks for none. A variable that cannot be used
// gives only a warning, because these variables are often set for a whole cluster and must not stop a bot.
func Start(logger *slog.Logger) *Exporter {
	exporter, err := newExporter(context.Background(), logger)
	if err != nil {
		logger.Warn("traces are not exported", "error", err)
	}
	return exporter
}

func newExporter(ctx context.Context, logger *slog.Logger) (*Exporter, error) {
	endpoint, err := collector()
	if endpoint == nil {
		return nil, err
	}
	options := []otlptracehttp.Option{otlptracehttp.WithRetry(retry)}
	if endpoint.Scheme == "http" { // With no endpoint the exporter would use HTTPS, where the specification has HTTP.
		options = append(options, otlptracehttp.WithInsecure())
	}
	sender, err := otlptracehttp.New(ctx, options...)
	if err != nil {
		return nil, err
	}
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "turngate")), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		logger.Warn("traces go without a part of OTEL_RESOURCE_ATTRIBUTES", "error", err)
	}
	spanLimits := sdktrace.NewSpanLimits()
	if variable("OTEL_SPAN_LINK_COUNT_LIMIT") == "" {
		spanLimits.LinkCountLimit = limits.PromptMessages // A turn links to each of its messages.
	}
	logger = logger.With("collector", endpoint.Host)
	logger.Info("exporting traces")
	provider := sdktrace.NewTracerProvider(
		sdktrace.WithBatcher(&logged{SpanExporter: sender, logger: logger, warning: rate.Sometimes{Interval: time.Minute}}),
		sdktrace.WithResource(service), sdktrace.WithIDGenerator(tracing.IDs{}), sdktrace.WithRawSpanLimits(spanLimits),
	)
	return &Exporter{provider: provider, sender: sender}, nil
}

// Tracer returns nil for a nil exporter.
func (e *Exporter) Tracer() trace.Tracer {
	if e == nil {
		return nil
	}
	return e.provider.Tracer("github.com/turngate/turngate")
}

// Close sends the spans that are left. After a short time it stops the sender, which drops the rest.
func (e *Exporter) Close() {
	if e == nil {
		return
	}
	ctx := context.Background()
	giveUp := time.AfterFunc(limits.TraceFlush, func() { _ = e.sender.Shutdown(ctx) })
	defer giveUp.Stop()
	_ = e.provider.Shutdown(ctx) // What went wrong has been logged.
}

// logged is an exporter that logs its errors now and then. The SDK would pass each to the program's global handler.
type logged struct {
	sdktrace.SpanExporter
	logger  *slog.Logger
	warning rate.Sometimes
}

// The exporter's errors quote the URL and the body of a refusal, and either may hold a secret.
var (
	quotedURL  = regexp.MustCompile(`https?://[^\s"]+`)
	quotedBody = regexp.MustCompile(`(?s):? \(?body: .*`)
)

// ExportSpans implements [sdktrace.SpanExporter].
func (l *logged) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	err := l.SpanExporter.ExportSpans(ctx, spans)
	if err == nil {
		return nil
	}
	cause := quotedBody.ReplaceAllString(err.Error(), "")
	cause = quotedURL.ReplaceAllString(cause, "the collector")
	l.warning.Do(func() {
		l.logger.Warn("dropped spans that the collector did not take", "error", text.Line(cause, limits.ErrorText))
	})
	return nil
}
