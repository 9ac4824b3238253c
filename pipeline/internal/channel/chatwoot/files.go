package chatwoot

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

const (
	// storagePath begins the URL of a file that Chatwoot keeps.
	storagePath = "/rails/active_storage/"
	// idBytes is the room for the ids of one message's files, in its metadata.
	idBytes = limits.Metadata - 512
	// requests bounds a download's redirects and its waits together.
	requests = 6
	// Chatwoot announces a message before its files are in the store, so a missing one is asked for again after storeWait.
	storeWait = 500 * time.Millisecond
)

// metaDomains have the files of Instagram, of which Chatwoot gives only the original URL.
var metaDomains = []string{".fbsbx.com", ".cdninstagram.com", ".fbcdn.net"}

var errNotOurs = &channel.Refusal{Reason: "the file is kept outside Chatwoot, or the webhook secret has changed since it came", Permanent: true}

// files turns the URLs of attachments into ids, and back. A URL opens its file to anyone, and a producer
// could name any. So an id is the URL under authenticated encryption, with a key made from the webhook secret.
type files struct {
	home   *url.URL
	cipher cipher.AEAD
}

func newFiles(home *url.URL, secret string) files {
	key := sha256.Sum256([]byte("file ids\x00" + secret))
	block, _ := aes.NewCipher(key[:]) // Neither call fails with a key of this size.
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return files{home: home, cipher: aead}
}

// seal replaces the URL in each ID. A file for which there is no room gets none, so that its message can still be stored.
func (f files) seal(attachments []chat.Attachment) {
	room := idBytes
	for i, file := range attachments {
		id := base64.RawURLEncoding.EncodeToString(f.cipher.Seal(nil, nil, []byte(file.ID), nil))
		if len(id) > room {
			id = ""
		}
		attachments[i].ID = id
		room -= len(id)
	}
}

// locate returns where to ask for a file. Chatwoot may know itself by another name than turngate does, so only the path of its own files counts.
func (f files) locate(id string) (*url.URL, error) {
	sealed, _ := base64.RawURLEncoding.DecodeString(id) // What is no id fails to open.
	location, err := f.cipher.Open(nil, nil, sealed, nil)
	if err != nil {
		return nil, errNotOurs
	}
	u, err := url.Parse(string(location))
	if err != nil {
		return nil, errNotOurs
	}
	isUnder := func(domain string) bool { return strings.HasSuffix(u.Host, domain) }
	switch {
	case u.Host == f.home.Host, strings.HasPrefix(u.Path, storagePath):
		return f.home.ResolveReference(&url.URL{Path: u.Path, RawPath: u.RawPath, RawQuery: u.RawQuery}), nil
	case u.Scheme == "https" && slices.ContainsFunc(metaDomains, isUnder):
		return u, nil
	default:
		return nil, errNotOurs
	}
}

// Download follows Chatwoot's redirect to its store, which may be on another host. No request has the token, since none needs it.
func (c *chatwoot) Download(ctx context.Context, file string) (io.ReadCloser, error) {
	from, err := c.files.locate(file)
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
