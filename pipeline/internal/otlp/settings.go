package otlp

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	general   = "OTEL_EXPORTER_OTLP_"
	forTraces = general + "TRACES_"

	protobufProtocol = "http/protobuf"
	jsonProtocol     = "http/json"

	// These two defaults are OpenTelemetry's.
	defaultEndpoint = "http://localhost:4318"
	defaultTimeout  = 10 * time.Second
)

// environment looks up a variable, as [os.Getenv] does.
type environment func(name string) string

// option returns an exporter's variable and its value. The one for traces wins over the general one.
func (env environment) option(suffix string) (name, value string) {
	if value := env.get(forTraces + suffix); value != "" {
		return forTraces + suffix, value
	}
	return general + suffix, env.get(general + suffix)
}

func (env environment) get(name string) string { return strings.TrimSpace(env(name)) }

// wantsExport reports whether spans are to be exported. Unlike OpenTelemetry's default, they are not unless a variable asks for it.
func (env environment) wantsExport() (bool, error) {
	exporters := strings.ToLower(strings.ReplaceAll(env.get("OTEL_TRACES_EXPORTER"), " ", ""))
	_, endpoint := env.option("ENDPOINT")
	switch {
	case strings.EqualFold(env.get("OTEL_SDK_DISABLED"), "true"), exporters == "none":
		return false, nil
	case exporters == "":
		return endpoint != "", nil
	case slices.Contains(strings.Split(exporters, ","), "otlp"):
		return true, nil
	}
	return false, fmt.Errorf("OTEL_TRACES_EXPORTER is %q, which is not supported; set it to otlp or none", exporters)
}

// settings say how to reach a collector.
type settings struct {
	url     *url.URL
	header  http.Header
	json    bool
	gzip    bool
	timeout time.Duration
	tls     *tls.Config
}

// settings quotes no endpoint and no header in its errors, since those may hold secrets.
func (env environment) settings() (s settings, err error) {
	name, protocol := env.option("PROTOCOL")
	s.json = strings.EqualFold(protocol, jsonProtocol)
	if protocol != "" && !s.json && !strings.EqualFold(protocol, protobufProtocol) {
		return s, fmt.Errorf("%s is %q, which is not supported; set it to %s, and use the collector's HTTP port, which is usually 4318", name, protocol, protobufProtocol)
	}
	name, compression := env.option("COMPRESSION")
	s.gzip = strings.EqualFold(compression, "gzip")
	if compression != "" && !s.gzip && !strings.EqualFold(compression, "none") {
		return s, fmt.Errorf("%s is %q, which is not supported; set it to gzip or none", name, compression)
	}
	if s.url, err = env.endpoint(); err != nil {
		return s, err
	}
	if s.header, err = env.header(); err != nil {
		return s, err
	}
	if s.timeout, err = env.timeout(); err != nil {
		return s, err
	}
	s.tls, err = env.tls()
	return s, err
}

func (env environment) endpoint() (*url.URL, error) {
	name, value := env.option("ENDPOINT")
	endpoint, err := url.Parse(cmp.Or(value, defaultEndpoint))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, fmt.Errorf("%s is not an HTTP URL; set it to one like http://collector:4318", name)
	}
	if strings.HasPrefix(name, forTraces) {
		return endpoint, nil
	}
	return endpoint.JoinPath("v1", "traces"), nil
}

func (env environment) header() (http.Header, error) {
	name, list := env.option("HEADERS")
	header := http.Header{}
	for pair := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		key, escaped, isPair := strings.Cut(pair, "=")
		value, err := url.PathUnescape(escaped)
		if !isPair || err != nil {
			return nil, fmt.Errorf("%s is not a list like a=1,b=2; percent-encode its values", name)
		}
		header.Add(strings.TrimSpace(key), strings.TrimSpace(value))
	}
	return header, nil
}

func (env environment) timeout() (time.Duration, error) {
	name, value := env.option("TIMEOUT")
	milliseconds, err := strconv.ParseUint(cmp.Or(value, "0"), 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%s is %q; set it to a whole number of milliseconds", name, value)
	}
	return cmp.Or(time.Duration(milliseconds)*time.Millisecond, defaultTimeout), nil
}

func (env environment) tls() (*tls.Config, error) {
	config := &tls.Config{}
	if name, file := env.option("CERTIFICATE"); file != "" {
		authorities, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("the file in %s has no certificate; give one in PEM", name)
		}
	}
	if name, file := env.option("CLIENT_CERTIFICATE"); file != "" {
		keyName, keyFile := env.option("CLIENT_KEY")
		certificate, err := tls.LoadX509KeyPair(file, keyFile)
		if err != nil {
			return nil, fmt.Errorf("read %s and %s: %w", name, keyName, err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}
