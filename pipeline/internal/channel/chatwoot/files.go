package chatwoot

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

const (
	// storagePath begins the URL of a file that Chatwoot keeps.
	storagePath = "/rails/active_storage/"
	// requests bounds a download's redirects and its waits together.
	requests = 6
	// Chatwoot announces a message before its files are in the store, so a missing one is asked for again after storeWait.
	storeWait = 500 * time.Millisecond
)

// metaDomains have the files of Instagram, of which Chatwoot gives only the original URL.
var metaDomains = []string{".fbsbx.com", ".cdninstagram.com", ".fbcdn.net"}

var errNotOurs = &channel.Refusal{Reason: "the file is kept outside Chatwoot", Permanent: true}

// locate returns where to ask for a file. Chatwoot may know itself by another name than home, so only the path of its own files counts.
func locate(home *url.URL, location string) (*url.URL, error) {
	u, err := url.Parse(location)
	if err != nil {
		return nil, errNotOurs
	}
	isUnder := func(domain string) bool { return strings.HasSuffix(u.Host, domain) }
	switch {
	case u.Host == home.Host, strings.HasPrefix(u.Path, storagePath):
		return home.ResolveReference(&url.URL{Path: u.Path, RawPath: u.RawPath, RawQuery: u.RawQuery}), nil
	case u.Scheme == "https" && slices.ContainsFunc(metaDomains, isUnder):
		return u, nil
	default:
		return nil, errNotOurs
	}
}

// Download follows Chatwoot's redirect to its store, which may be on another host. No request has the token, since none needs it.
func (c *chatwoot) Download(ctx context.Context, file string) (io.ReadCloser, error) {
	from, err := locate(c.api.URL, file)
	if err != nil {
		return nil, err
	}
	for left := requests - 1; ; left-- {
		res, err := c.api.GetPublic(ctx, from) //nolint:bodyclose // Content closes it, or returns it to be closed.
		if err != nil {
			return nil, err
		}
		content, refusal := channel.Content(res)
		next, err := res.Location()
		switch {
		case left > 0 && res.StatusCode/100 == 3 && err == nil:
			from = next
		case left == 0 || res.StatusCode != http.StatusNotFound:
			return content, refusal
		case !backoff.Wait(ctx, storeWait):
			return nil, ctx.Err()
		}
	}
}
