package otlp

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
)

// defaultEndpoint is OpenTelemetry's own default.
const defaultEndpoint = "http://localhost:4318"

// collector returns the URL that the environment names, or nil if it asks for no export. It refuses what the exporter
// would only pass over, to send spans to the wrong place. Its errors quote no URL, since that may hold a secret.
func collector() (*url.URL, error) {
	exporters := strings.ToLower(strings.ReplaceAll(variable("OTEL_TRACES_EXPORTER"), " ", ""))
	switch {
	case strings.EqualFold(variable("OTEL_SDK_DISABLED"), "true"), exporters == "none":
		return nil, nil
	case exporters == "" && option("ENDPOINT") == "":
		return nil, nil
	case exporters != "" && !slices.Contains(strings.Split(exporters, ","), "otlp"):
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q, which is not supported; set it to otlp or none", exporters)
	case strings.EqualFold(option("PROTOCOL"), "grpc"):
		return nil, errors.New("OTEL_EXPORTER_OTLP_PROTOCOL is grpc, which is not supported; set it to http/protobuf, and use the collector's HTTP port, which is usually 4318")
	}
	endpoint, err := url.Parse(cmp.Or(option("ENDPOINT"), defaultEndpoint))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT is not an HTTP URL; set it to one like http://collector:4318")
	}
	return endpoint, nil
}

// option returns one of the exporter's variables. The form for traces wins over the general one.
func option(name string) string {
	return cmp.Or(variable("OTEL_EXPORTER_OTLP_TRACES_"+name), variable("OTEL_EXPORTER_OTLP_"+name))
}

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }
