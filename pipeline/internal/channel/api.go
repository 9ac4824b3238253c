package channel

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/outbound"
)

// Refusal is why a call to a service failed. It wraps nothing, since the errors
// of net/http hold URLs, which may hold the token.
type Refusal struct {
	Reason string
	// Permanent says that trying again cannot help, and Unsure that the call may have taken effect.
	Permanent, Unsure bool
	// Markup says that the service may take the same message as plain text.
	Markup bool
	Cause  Cause
	Wait   time.Duration
}

func (r *Refusal) Error() string { return r.Reason }

// API is how a service is reached.
type API struct {
	Client *http.Client
	URL    *url.URL
	Token  string
	// It is a bearer token, unless InPath says that it is part of the URL, or Header names a header that has it alone.
	InPath bool
	Header string
}

// Response is a service's answer, read whole.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Post sends a request as JSON.
func Post[Request any](ctx context.Context, api API, to *url.URL, request Request) (Response, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return Response{}, err
	}
	return api.read(api.send(ctx, http.MethodPost, to, "application/json; charset=utf-8", body))
}

// Upload posts a file's data as one field of a form, after the other fields.
func (a API) Upload(ctx context.Context, to *url.URL, fields map[string]string, field string, file chat.Attachment) (Response, error) {
	body, contentType := outbound.FileForm(fields, field, file)
	return a.read(a.send(ctx, http.MethodPost, to, contentType, body))
}

// Get asks for JSON.
func (a API) Get(ctx context.Context, from *url.URL) (Response, error) {
	return a.read(a.send(ctx, http.MethodGet, from, "", nil))
}

// GetPublic begins a request that has no token, and so may go to any host.
func (a API) GetPublic(ctx context.Context, from *url.URL) (*http.Response, error) {
	a.InPath, a.Header = true, "" // No header gets the token then, and the URL is the caller's.
	return a.send(ctx, http.MethodGet, from, "", nil)
}

// Fetch begins a download from a location that is [API.Within] domain.
func (a API) Fetch(ctx context.Context, location, domain string) (io.ReadCloser, error) {
	from, err := a.Within(location, domain)
	if err != nil {
		return nil, err
	}
	res, err := a.send(ctx, http.MethodGet, from, "", nil)
	if err != nil {
		return nil, err
	}
	return Content(res)
}

// Content returns the body of a download, which the caller must close, or else closes it and returns the refusal.
func Content(res *http.Response) (io.ReadCloser, error) {
	if res.StatusCode != http.StatusOK {
		res.Body.Close()
		return nil, Response{Status: res.StatusCode, Header: res.Header}.Refusal(fmt.Sprint("the download answered ", res.StatusCode))
	}
	return res.Body, nil
}

// Within parses a file's location. It accepts only the API's host or one under domain, since a request there has the token.
func (a API) Within(location, domain string) (*url.URL, error) {
	u, err := url.Parse(location)
	if err != nil || !a.trusts(u, domain) {
		return nil, &Refusal{Reason: "the file is kept outside the service", Permanent: true}
	}
	return u, nil
}

func (a API) trusts(u *url.URL, domain string) bool {
	return u.Scheme == a.URL.Scheme && u.Host == a.URL.Host || u.Scheme == "https" && strings.HasSuffix(u.Host, "."+domain)
}

func (a API) send(ctx context.Context, method string, to *url.URL, contentType string, body []byte) (*http.Response, error) {
	var sent atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }})
	req, err := http.NewRequestWithContext(ctx, method, to.String(), bytes.NewReader(body))
	if err != nil {
		return nil, a.noAnswer(err, false)
	}
	if body != nil {
		req.Header.Set("Content-Type", contentType)
	}
	if a.Header != "" {
		req.Header.Set(a.Header, a.Token)
	} else if !a.InPath {
		req.Header.Set("Authorization", "Bearer "+a.Token)
	}
	res, err := a.Client.Do(req)
	if err != nil {
		return nil, a.noAnswer(err, sent.Load())
	}
	return res, nil
}

func (a API) read(res *http.Response, err error) (Response, error) {
	if err != nil {
		return Response{}, err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(io.LimitReader(res.Body, limits.ChannelResponse+1))
	if err != nil {
		return Response{}, a.noAnswer(err, true)
	}
	if len(body) > limits.ChannelResponse {
		return Response{}, &Refusal{Reason: fmt.Sprintf("the answer is over %d bytes", limits.ChannelResponse), Permanent: true}
	}
	if res.StatusCode != http.StatusOK { // A proxy's error page may quote the request.
		body = bytes.ReplaceAll(body, []byte(a.Token), []byte("[token]"))
	}
	return Response{Status: res.StatusCode, Header: res.Header, Body: body}, nil
}

func (a API) noAnswer(cause error, sent bool) *Refusal {
	return &Refusal{Reason: "no answer: " + strings.ReplaceAll(outbound.WithoutURL(cause).Error(), a.Token, "[token]"), Unsure: sent}
}

// Decode reads the answer of a service that tells success by the status alone. An empty body is the zero answer.
// It takes a call's two results.
func Decode[Answer any](res Response, err error) (a Answer, _ error) {
	switch {
	case err != nil:
		return a, err
	case !res.Succeeded():
		return a, res.Refusal(Join(": ", fmt.Sprint("status ", res.Status), text.Line(string(res.Body), limits.Label)))
	case len(res.Body) > 0 && json.Unmarshal(res.Body, &a) != nil:
		return a, res.Unreadable()
	default:
		return a, nil
	}
}

// Succeeded reports whether the status is one of success.
func (r Response) Succeeded() bool { return r.Status/100 == 2 }

// Refusal classifies a failed call by its status. A service's own codes refine that.
func (r Response) Refusal(reason string) *Refusal {
	return &Refusal{
		Reason:    reason,
		Permanent: r.Status < 500 && r.Status != http.StatusTooManyRequests && r.Status != http.StatusRequestTimeout,
		Unsure:    r.Status == http.StatusGatewayTimeout,
		Wait:      outbound.RetryAfter(r.Header, time.Now()),
	}
}

// Unreadable returns the refusal for a body that does not parse. It is retried, since a proxy may have sent it.
func (r Response) Unreadable() *Refusal {
	refusal := r.Refusal(fmt.Sprintf("status %d, with a body that is not the service's; check the API URL", r.Status))
	refusal.Permanent, refusal.Unsure = false, refusal.Unsure || r.Succeeded()
	return refusal
}

// SafeToRepeat marks the failure of a step that shows nothing in the chat, so that an unknown result does not stop a retry.
func SafeToRepeat(err error) error {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		refusal.Unsure = false
	}
	return err
}
