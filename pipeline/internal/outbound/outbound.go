// Package outbound is what calls to models and receivers over HTTP have in common.
package outbound

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/tracing"
)

// idleConnections is enough that a burst of turns reuses its connections, even if the model and the receivers
// of many bots share one host. No more are kept than were in use at once.
const idleConnections = 4096

// requestBuffer holds most prompts, which then go out in one write and with no further copy.
const requestBuffer = 16 << 10

// NewClient returns a client that follows no redirects: one would turn a POST
// into a GET, whose success would pass for a delivery.
func NewClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true,
			MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: 30 * time.Second, WriteBufferSize: requestBuffer,
			// A call that times out leaves an HTTP/2 connection open, so a dead one would take every later call too.
			HTTP2: &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 5 * time.Second},
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Post sends JSON, unless the header has another type, and passes on the trace in ctx.
// It leaves the URL out of its errors, since one may hold a secret.
func Post(ctx context.Context, client *http.Client, to string, header http.Header, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, to, bytes.NewReader(body))
	if err != nil {
		return nil, WithoutURL(err)
	}
	req.Header = tracing.Of(ctx).AddTo(header)
	header.Set("Content-Type", cmp.Or(header.Get("Content-Type"), "application/json"))
	header.Set("User-Agent", "turngate")
	res, err := client.Do(req)
	return res, WithoutURL(err)
}

// FileForm returns a multipart form that has a file's data as its last field.
func FileForm(fields map[string]string, fileField string, file chat.Attachment) (body []byte, contentType string) {
	var buffer bytes.Buffer
	form := multipart.NewWriter(&buffer) // Writing to a buffer cannot fail.
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		_ = form.WriteField(name, fields[name])
	}
	content, _ := form.CreatePart(textproto.MIMEHeader{"Content-Disposition": {multipart.FileContentDisposition(fileField, file.Name)}, "Content-Type": {file.Type}})
	_, _ = content.Write(file.Data)
	_ = form.Close()
	return buffer.Bytes(), form.FormDataContentType()
}

// WithoutURL strips the URL that net/http adds to an error.
func WithoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}

// RetryAfter reads that header, as seconds or as a date. It is 0 if there is none.
// Retry-After-Ms, which OpenAI and Azure send, comes first because it is more exact.
func RetryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if wait := cmp.Or(duration(header.Get("Retry-After-Ms"), time.Millisecond), duration(value, time.Second)); wait > 0 {
		return wait
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(date.Sub(now), 0)
	}
	return 0
}

// duration reads a positive number of units, and returns 0 for anything else.
func duration(value string, unit time.Duration) time.Duration {
	if count, err := strconv.ParseFloat(value, 64); err == nil && count > 0 {
		return time.Duration(min(count, math.MaxInt32) * float64(unit))
	}
	return 0
}
