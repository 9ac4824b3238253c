package otlp

import (
	"bytes"
	"compress/gzip"
	"encoding/pem"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
)

// start takes variables as name, value, name, value.
func start(t *testing.T, variables ...string) (*Exporter, *bytes.Buffer) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for pair := range slices.Chunk(variables, 2) {
		t.Setenv(pair[0], pair[1])
	}
	var log bytes.Buffer
	return Start(slog.New(slog.NewTextHandler(&log, nil))), &log
}

func TestVariables(t *testing.T) {
	const endpoint, collector = general + "ENDPOINT", "http://127.0.0.1:9/base/"
	for _, test := range []struct {
		variables    []string
		url, warning string
	}{
		{variables: []string{"OTEL_SERVICE_NAME", "bot"}},
		{variables: []string{endpoint, collector, "OTEL_SDK_DISABLED", "TRUE"}},
		{variables: []string{endpoint, collector, "OTEL_TRACES_EXPORTER", "none"}},
		{variables: []string{endpoint, collector}, url: collector + "v1/traces"},
		{variables: []string{endpoint, collector, forTraces + "ENDPOINT", collector + "own"}, url: collector + "own"},
		{variables: []string{"OTEL_TRACES_EXPORTER", "console, otlp"}, url: defaultEndpoint + "/v1/traces"},
		{variables: []string{"OTEL_TRACES_EXPORTER", "zipkin"}, warning: "set it to otlp or none"},
		{variables: []string{endpoint, collector, general + "PROTOCOL", "grpc"}, warning: "not supported; set it to http/protobuf"},
		{variables: []string{endpoint, "collector:4318"}, warning: "not an HTTP URL"},
		{variables: []string{endpoint, collector, general + "HEADERS", "hunter2"}, warning: "HEADERS is not a list"},
		{variables: []string{endpoint, collector, forTraces + "TIMEOUT", "5s"}, warning: "milliseconds"},
		{variables: []string{endpoint, collector, general + "CLIENT_CERTIFICATE", "missing.pem"}, warning: "CLIENT_KEY"},
	} {
		exporter, log := start(t, test.variables...)
		var url string
		if exporter != nil {
			url = exporter.client.url.String()
		}
		exporter.Close()
		warned := strings.Contains(log.String(), "WARN")
		if url != test.url || warned != (test.warning != "") || !strings.Contains(log.String(), test.warning) || strings.Contains(log.String(), "hunter2") {
			t.Errorf("%q: it exports to %q, and logs %q", test.variables, url, log)
		}
	}
}

func TestJSONGoesCompressedOverTLSAndIsRetried(t *testing.T) {
	var posts atomic.Int32
	bodies := make(chan string, 1)
	collector := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if posts.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		if r.Header.Get("Authorization") != "Basic a+b=" || r.Header.Get("Content-Type") != "application/json" {
			t.Errorf("the headers are %v", r.Header)
		}
		if reader, err := gzip.NewReader(r.Body); err == nil {
			body, _ := io.ReadAll(reader)
			bodies <- string(body)
		}
	}))
	defer collector.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	testkit.OK(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: collector.Certificate().Raw}), 0o600))
	exporter, _ := start(t, general+"ENDPOINT", collector.URL, general+"PROTOCOL", "http/json", general+"COMPRESSION", "gzip",
		general+"HEADERS", "authorization=Basic%20a+b=", general+"CERTIFICATE", authority, "OTEL_BSP_SCHEDULE_DELAY", "1")
	defer exporter.Close()

	_, span := exporter.Tracer().Start(t.Context(), `"spanId":"AAAA"`)
	span.End()
	body, ids := testkit.Receive(t, bodies), span.SpanContext()
	for _, part := range []string{`"traceId":"` + ids.TraceID().String(), `"spanId":"` + ids.SpanID().String(), `\"spanId\":\"AAAA\"`} {
		if !strings.Contains(body, part) {
			t.Errorf("%s lacks %s", body, part)
		}
	}
}

func TestACollectorThatHangsHoldsUpNeitherSpansNorShutdown(t *testing.T) {
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer collector.Close()
	exporter, log := start(t, general+"ENDPOINT", collector.URL, general+"TIMEOUT", "3600000",
		"OTEL_BSP_EXPORT_TIMEOUT", "3600000", "OTEL_BSP_MAX_QUEUE_SIZE", "4", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "2")
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		for range 100 {
			_, span := exporter.Tracer().Start(t.Context(), "turn")
			span.End()
		}
		exporter.Close()
	}()
	testkit.Receive(t, closed)
	if strings.Count(log.String(), "dropped spans") != 1 {
		t.Errorf("the log should tell of the loss once: %s", log)
	}
}
