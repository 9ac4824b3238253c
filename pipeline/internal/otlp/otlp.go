// Package otlp exports spans to a collector over HTTP, as OpenTelemetry's variables ask.
//
// Ending a span never waits: spans are sent in batches from a bounded queue, and are dropped if
// that is full or the collector stays away. OpenTelemetry's SDK does the sampling and the batching.
// Only the transport is here, because the SDK's own links all of gRPC into a program, even for HTTP.
package otlp

import (
	"context"
	"log/slog"
	"os"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/tracing"
)

// Exporter has a tracer provider of its own. A nil one exports nothing.
type Exporter struct {
	provider *sdktrace.TracerProvider
	client   *client
}

// Start returns the exporter that the environment asks for, or nil if it asks for none. A variable that cannot be used
// gives nil and a warning, because these variables are often set for a whole cluster and must not stop a bot.
func Start(logger *slog.Logger) *Exporter {
	env := environment(os.Getenv)
	var s settings
	wanted, err := env.wantsExport()
	if wanted {
		s, err = env.settings()
	}
	if err != nil {
		logger.Warn("traces are not exported", "error", err)
	}
	if err != nil || !wanted {
		return nil
	}
	service, err := resource.New(context.Background(),
		resource.WithAttributes(attribute.String("service.name", "turngate")), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		logger.Warn("traces go without a part of OTEL_RESOURCE_ATTRIBUTES", "error", err)
	}
	spanLimits := sdktrace.NewSpanLimits()
	if env.get("OTEL_SPAN_LINK_COUNT_LIMIT") == "" {
		spanLimits.LinkCountLimit = limits.PromptMessages // A turn links to each of its messages.
	}
	c := newClient(s, logger)
	logger.Info("exporting traces", "collector", s.url.Host)
	return &Exporter{client: c, provider: sdktrace.NewTracerProvider(
		sdktrace.WithBatcher(otlptrace.NewUnstarted(c)), sdktrace.WithResource(service),
		sdktrace.WithIDGenerator(tracing.IDs{}), sdktrace.WithRawSpanLimits(spanLimits),
	)}
}

// Tracer returns nil for a nil exporter.
func (e *Exporter) Tracer() trace.Tracer {
	if e == nil {
		return nil
	}
	return e.provider.Tracer("github.com/turngate/turngate")
}

// Close sends the spans that are left, and gives up on them after a short time.
func (e *Exporter) Close() {
	if e != nil {
		defer e.client.giveUpAfter(limits.TraceFlush).Stop()
		_ = e.provider.Shutdown(context.Background()) // The client has logged what went wrong.
	}
}
