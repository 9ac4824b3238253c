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

const (
	general   = "OTEL_EXPORTER_OTLP_"
	forTraces = general + "TRACES_"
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
	const endpoint, base = general + "ENDPOINT", "http://127.0.0.1:9/base/"
	for _, test := range []struct {
		variables     []string
		host, warning string
	}{
		{variables: []string{"OTEL_SERVICE_NAME", "bot"}},
		{variables: []string{endpoint, base, "OTEL_SDK_DISABLED", "TRUE"}},
		{variables: []string{endpoint, base, "OTEL_TRACES_EXPORTER", "none"}},
		{variables: []string{endpoint, base}, host: "127.0.0.1:9"},
		{variables: []string{endpoint, base, forTraces + "ENDPOINT", "http://127.0.0.1:7/hunter2"}, host: "127.0.0.1:7"},
		{variables: []string{"OTEL_TRACES_EXPORTER", "console, otlp"}, host: "localhost:4318"},
		{variables: []string{"OTEL_TRACES_EXPORTER", "zipkin"}, warning: "set it to otlp or none"},
		{variables: []string{endpoint, base, general + "PROTOCOL", "grpc"}, warning: "not supported; set it to http/protobuf"},
		{variables: []string{endpoint, "hunter2:4318"}, warning: "not an HTTP URL"},
	} {
		exporter, log := start(t, test.variables...)
		exporter.Close() // It has no spans, so it connects to nothing.
		want := test.warning
		if test.host != "" {
			want = "collector=" + test.host
		}
		if (exporter != nil) != (test.host != "") || !strings.Contains(log.String(), want) || strings.Contains(log.String(), "hunter2") {
			t.Errorf("%q: the exporter is %v, and logs %q", test.variables, exporter, log)
		}
	}
}

func TestALossIsLoggedWithNoSecret(t *testing.T) {
	for want, answer := range map[string]http.HandlerFunc{
		"401 Unauthorized": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "unknown key\n"+r.Header.Get("Key"), http.StatusUnauthorized)
		},
		"too old": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"partialSuccess": {"rejectedSpans": "1", "errorMessage": "too old"}}`)
		},
		"malformed": func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, "no HTTP here\n")
			_ = conn.Close()
		},
	} {
		collector := httptest.NewServer(answer)
		exporter, log := start(t, general+"ENDPOINT", collector.URL+"/hunter2", general+"HEADERS", "key=hunter2", general+"PROTOCOL", "http/json")
		_, span := exporter.Tracer().Start(t.Context(), "turn")
		span.End()
		exporter.Close()
		collector.Close()
		if !strings.Contains(log.String(), want) || strings.Contains(log.String(), "hunter2") {
			t.Errorf("want %q in %s", want, log)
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

	_, span := exporter.Tracer().Start(t.Context(), "turn")
	span.End()
	body := strings.ToLower(testkit.Receive(t, bodies))
	if !strings.Contains(body, span.SpanContext().TraceID().String()) {
		t.Errorf("%s lacks the span", body)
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
