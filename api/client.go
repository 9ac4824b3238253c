package api

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"

	"github.com/kelseyhightower/envconfig"

	"github.com/turngate/turngate/internal/journal/feed"
	"github.com/turngate/turngate/internal/limits"
)

// Client calls a running turngate over HTTP.
type Client struct {
	URL   string `envconfig:"TURNGATE_URL" default:"http://127.0.0.1:8080" secret:"url"`
	Token string `envconfig:"TURNGATE_TOKEN" secret:"true"`
	Agent string `envconfig:"TURNGATE_AGENT"`
	// Bot names one of the bots of the host at URL. It is the same as /bots/NAME at the end of URL.
	Bot string `envconfig:"TURNGATE_BOT"`
}

// ClientFromEnv returns the client that the settings describe.
func ClientFromEnv() (Client, error) {
	var c Client
	err := envconfig.Process("", &c)
	return c, err
}

// Watch returns a conversation's events from now on. They end with ctx, or when the server goes.
func (c Client) Watch(ctx context.Context, conversation string) (iter.Seq[feed.Event], error) {
	res, err := c.do(ctx, http.MethodGet, "/v1/conversations/"+escape(conversation)+"/events", nil) //nolint:bodyclose // The iterator closes it.
	if err != nil {
		return nil, err
	}
	return func(yield func(feed.Event) bool) {
		defer res.Body.Close()
		lines := bufio.NewScanner(res.Body)
		lines.Buffer(nil, limits.NATSPayload)
		for lines.Scan() {
			var event feed.Event
			data, isData := bytes.CutPrefix(lines.Bytes(), []byte("data: "))
			if !isData || json.Unmarshal(data, &event) != nil {
				continue
			}
			if !yield(event) {
				return
			}
		}
	}, nil
}

// Call is a [Caller].
func (c Client) Call(ctx context.Context, call Call) ([]byte, error) {
	c.Agent = cmp.Or(c.Agent, call.Agent)
	res, err := c.do(ctx, http.MethodPost, "/v1/"+call.Group+"/"+call.Operation, bytes.NewReader(call.Body))
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	answer, err := io.ReadAll(res.Body)
	return bytes.TrimSpace(answer), err
}

// escape encodes a path segment, with its dots, so that "." and ".." survive.
func escape(segment string) string { return strings.ReplaceAll(url.PathEscape(segment), ".", "%2E") }

// do sends a request. A refusal is a [*Problem].
func (c Client) do(ctx context.Context, method, path string, body io.Reader) (*http.Response, error) {
	if c.Bot != "" {
		path = "/bots/" + escape(c.Bot) + path
	}
	req, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.URL, "/")+path, body)
	if err != nil {
		return nil, fmt.Errorf("%w; set TURNGATE_URL like http://127.0.0.1:8080", err)
	}
	if c.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if c.Agent != "" {
		req.Header.Set(AgentHeader, c.Agent)
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, fmt.Errorf("%w; start `turngate serve`, or set TURNGATE_URL to where it runs", err)
	}
	if res.StatusCode < http.StatusMultipleChoices {
		return res, nil
	}
	defer res.Body.Close()
	var refusal Problem
	if json.NewDecoder(res.Body).Decode(&refusal) != nil || refusal.Detail == "" {
		return nil, fmt.Errorf("the server answered %d, and not as turngate does; check TURNGATE_URL", res.StatusCode)
	}
	return nil, &refusal
}
