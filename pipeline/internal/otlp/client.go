package otlp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"golang.org/x/time/rate"

	"github.com/turngate/turngate/internal/kit/backoff"
)

// drainBytes is how much of a response is read, so that its connection can be reused.
const drainBytes = 64 << 10

var (
	retryBackoff = backoff.Curve{First: 250 * time.Millisecond, Longest: 4 * time.Second}
	// retryStatuses are those after which OTLP allows a retry.
	retryStatuses = []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}
)

// client posts batches of spans. It is an otlptrace.Client.
type client struct {
	settings
	http     *http.Client
	logger   *slog.Logger
	warning  rate.Sometimes
	lifetime context.Context // This ends when a shutdown has waited long enough.
	giveUp   context.CancelFunc
}

func newClient(s settings, logger *slog.Logger) *client {
	c := &client{settings: s, logger: logger, warning: rate.Sometimes{Interval: time.Minute}}
	c.http = &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: s.tls, IdleConnTimeout: 30 * time.Second},
		// A redirect could take the collector's key to another server.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	c.lifetime, c.giveUp = context.WithCancel(context.Background())
	return c
}

func (c *client) giveUpAfter(wait time.Duration) *time.Timer { return time.AfterFunc(wait, c.giveUp) }

// Start has nothing to do, since the first post connects.
func (c *client) Start(context.Context) error { return nil }

// Stop closes the connection.
func (c *client) Stop(context.Context) error {
	c.giveUp()
	c.http.CloseIdleConnections()
	return nil
}

// UploadTraces logs a failure and does not return it, because the SDK would pass it to the program's global handler.
func (c *client) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	defer context.AfterFunc(c.lifetime, cancel)()
	if err := c.upload(ctx, spans); err != nil {
		c.warning.Do(func() {
			c.logger.Warn("dropped spans that the collector did not take", "collector", c.url.Host, "error", err)
		})
	}
	return nil
}

func (c *client) upload(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	header, body, err := c.encode(spans)
	if err != nil {
		return err
	}
	for failures := 1; ; failures++ {
		wait, retry, err := c.post(ctx, header, body)
		if !retry {
			return err
		}
		backoff.Wait(ctx, wait)
		if retryBackoff.Sleep(ctx, failures) != nil {
			return err
		}
	}
}

// post sends a batch once. If it may be sent again, wait is what the collector has asked for.
func (c *client) post(ctx context.Context, header http.Header, body []byte) (wait time.Duration, retry bool, _ error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), bytes.NewReader(body))
	if err != nil {
		return 0, false, err
	}
	req.Header = header
	res, err := c.http.Do(req)
	if err != nil {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err // The URL may hold a secret.
		}
		return 0, true, err
	}
	defer res.Body.Close()
	_, _ = io.CopyN(io.Discard, res.Body, drainBytes)
	if res.StatusCode/100 == 2 {
		return 0, false, nil
	}
	seconds, _ := strconv.ParseUint(res.Header.Get("Retry-After"), 10, 16) // Without one, the back-off applies.
	return time.Duration(seconds) * time.Second, slices.Contains(retryStatuses, res.StatusCode), fmt.Errorf("it answered %d", res.StatusCode)
}
