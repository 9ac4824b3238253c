// Package webhook posts replies and events as Standard Webhooks.
package webhook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/pipeline/internal/outbound"
	"github.com/turngate/turngate/responder"
)

// drainBytes is how much of a response is read, so that its connection can be reused.
const drainBytes = 64 << 10

// The headers are spelt as net/http keeps them, so that no post has to convert them.
const idHeader, timestampHeader, signatureHeader = "Webhook-Id", "Webhook-Timestamp", "Webhook-Signature"

// Webhook is a [responder.Receiver].
type Webhook struct {
	client *http.Client
	url    string
	signer *standardwebhooks.Webhook // nil without a secret
}

// New returns a webhook that signs its posts if secret is not empty.
func New(client *http.Client, url, secret string) (*Webhook, error) {
	w := &Webhook{client: client, url: url}
	if secret == "" {
		return w, nil
	}
	var err error
	if w.signer, err = standardwebhooks.NewWebhook(secret); err != nil {
		return nil, errors.New("it is not base64; make one with: echo whsec_$(openssl rand -base64 32)")
	}
	return w, nil
}

// Receive posts a reply.
func (w *Webhook) Receive(ctx context.Context, reply responder.Reply) error {
	body, err := jsontext.Marshal(reply)
	if err != nil {
		return err
	}
	return w.post(ctx, reply.ID, body, replyRefusal)
}

// Post signs JSON and sends it once. Only a 2xx is success, and only a 410 ends the retries.
func (w *Webhook) Post(ctx context.Context, id string, body []byte) error {
	return w.post(ctx, id, body, refusal)
}

func (w *Webhook) post(ctx context.Context, id string, body []byte, refusal func(*http.Response) error) error {
	header, err := w.header(id, body, time.Now())
	if err != nil {
		return err
	}
	res, err := outbound.Post(ctx, w.client, w.url, header, body)
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return fmt.Errorf("reach the webhook: %w", err)
	}
	if err != nil {
		return fmt.Errorf("%w from the webhook: %w", responder.ErrUnconfirmed, err)
	}
	defer res.Body.Close()
	_, _ = io.CopyN(io.Discard, res.Body, drainBytes)
	if res.StatusCode/100 == 2 {
		return nil
	}
	return refusal(res)
}

func (w *Webhook) header(id string, body []byte, now time.Time) (http.Header, error) {
	header := http.Header{}
	header.Set(idHeader, id)
	header.Set(timestampHeader, strconv.FormatInt(now.Unix(), 10))
	if w.signer == nil {
		return header, nil
	}
	signature, err := w.signer.Sign(id, now, body)
	header.Set(signatureHeader, signature)
	return header, err
}
