package stream

import (
	"context"
	"encoding/json"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
)

const (
	// StageSubject is where an embedded server takes a [Staging] from a worker that has joined it. Its answer is empty if it declines.
	StageSubject = "$TURNGATE.stage"
	// UnstageSubject is where it hears that the batch is over.
	UnstageSubject = "$TURNGATE.unstage"
)

// Staging names a batch that is to be collected in memory.
type Staging struct {
	Stream string `json:"stream"`
	Batch  string `json:"batch"`
}

// Stager has the server collect a batch in memory, which makes it much cheaper, and reports whether it will.
// Call release once NATS has answered the batch.
type Stager func(stream, batch string) (release func(), staged bool)

// StagerAt returns the stager for a server in another process. Only an embedded one agrees.
func StagerAt(js jetstream.JetStream) Stager {
	return func(stream, batch string) (release func(), staged bool) {
		if !IsEmbedded(js) {
			return nil, false
		}
		ctx, cancel := context.WithTimeout(context.Background(), limits.NATSTimeout)
		defer cancel()
		request, _ := json.Marshal(Staging{Stream: stream, Batch: batch}) // No field can fail.
		answer, err := js.Conn().RequestWithContext(ctx, StageSubject, request)
		if err != nil || len(answer.Data) == 0 {
			return nil, false
		}
		return func() { _ = js.Conn().Publish(UnstageSubject, request) }, true // The server releases it later otherwise.
	}
}
