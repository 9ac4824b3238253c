package completions

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// Holder passes requests between workers. They go in pieces, since one may be larger than a NATS message.
type Holder struct {
	Conn      *nats.Conn
	Namespace names.Namespace
}

func (h Holder) subject(conversation, request string) string {
	return h.Namespace.Held(digest([]byte(request), []byte(conversation)))
}

// Hold hands out a request under a digest, until ctx ends.
func (h Holder) Hold(ctx context.Context, conversation, digest string, r Request) error {
	body := r.encode()
	sub, err := h.Conn.QueueSubscribe(h.subject(conversation, digest), "twins", func(asked *nats.Msg) {
		offset, _ := strconv.Atoi(string(asked.Data))
		rest := body[min(max(offset, 0), len(body)):]
		_ = asked.Respond(rest[:min(len(rest), limits.RequestPiece)]) // Whoever asked gives up by itself.
	})
	if err != nil {
		return fmt.Errorf("hold the request: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() }) // It fails only if the connection has closed.
	return nil
}

// Fetch returns a request that some worker holds, or else [journal.ErrAbandoned].
func (h Holder) Fetch(ctx context.Context, conversation, digest string) (r Request, _ error) {
	var body []byte
	for {
		piece, err := h.piece(ctx, h.subject(conversation, digest), len(body))
		if err != nil {
			return r, err
		}
		body = append(body, piece...)
		if len(piece) < limits.RequestPiece {
			err = r.UnmarshalJSON(body)
			return r, err
		}
	}
}

// piece takes a worker that does not answer for one that has gone. If its caller does still wait, it stores the request again.
func (h Holder) piece(ctx context.Context, subject string, offset int) ([]byte, error) {
	asking, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	reply, err := h.Conn.RequestWithContext(asking, subject, []byte(strconv.Itoa(offset)))
	switch {
	case err == nil:
		return reply.Data, nil
	case ctx.Err() == nil && (errors.Is(err, nats.ErrNoResponders) || asking.Err() != nil):
		return nil, journal.ErrAbandoned
	}
	return nil, fmt.Errorf("fetch the request: %w", err)
}
