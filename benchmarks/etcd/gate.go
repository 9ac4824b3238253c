package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/turngate/turngate/benchmarks/internal/process"
)

// gateStore is turngate, over HTTP.
type gateStore struct {
	process.Server
	url string
}

func startGate(ctx context.Context, binary, dir string, port int) (gateStore, error) {
	url := fmt.Sprint("http://127.0.0.1:", port)
	cmd := exec.Command(binary, "serve")
	cmd.Env = []string{
		fmt.Sprint("TURNGATE_HTTP_ADDR=127.0.0.1:", port),
		fmt.Sprint("TURNGATE_NATS_ADDR=127.0.0.1:", port+1),
		"TURNGATE_DATA_DIR=" + filepath.Join(dir, "turngate"),
	}
	s, err := process.Start(ctx, cmd, filepath.Join(dir, "turngate.log"), url+"/v1/docs")
	return gateStore{s, url}, err
}

func (g gateStore) get(ctx context.Context, key string) (value []byte, version int64, _ error) {
	answer, err := send(ctx, http.MethodGet, g.url+"/v1/docs/"+key, nil, nil)
	if err != nil {
		return nil, 0, err
	}
	version, err = answer.version()
	return answer.body, version, err
}

func (g gateStore) swap(ctx context.Context, key string, base int64, value []byte) (version int64, _ error) {
	condition := http.Header{"If-Match": {fmt.Sprintf(`"%d"`, base)}}
	if base == 0 {
		condition = http.Header{"If-None-Match": {"*"}}
	}
	answer, err := send(ctx, http.MethodPut, g.url+"/v1/docs/"+key, condition, value)
	if err != nil {
		return 0, err
	}
	if answer.status == http.StatusPreconditionFailed {
		return 0, errRefused
	}
	return answer.version()
}

// client keeps a connection for each of a job's clients.
var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}}

type response struct {
	status int
	etag   string
	body   []byte
}

func send(ctx context.Context, method, url string, header http.Header, body []byte) (response, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return response{}, err
	}
	if header != nil {
		request.Header = header
	}
	answer, err := client.Do(request)
	if err != nil {
		return response{}, err
	}
	defer answer.Body.Close()
	content := bytes.NewBuffer(make([]byte, 0, max(answer.ContentLength, 0)+bytes.MinRead))
	_, err = io.Copy(content, answer.Body)
	return response{answer.StatusCode, answer.Header.Get("ETag"), content.Bytes()}, err
}

func (r response) version() (int64, error) {
	if r.status >= http.StatusMultipleChoices {
		return 0, r.failure()
	}
	return strconv.ParseInt(strings.Trim(r.etag, `"`), 10, 64)
}

func (r response) failure() error {
	return fmt.Errorf("turngate answered %d: %.300s", r.status, r.body)
}
