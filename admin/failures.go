package admin

import (
	"context"
	"encoding/json"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/stream"
)

// Failures is a page of failures, the newest first.
type Failures struct {
	Failures []Failure `json:"failures"`
	Next     uint64    `json:"next,omitempty"`
}

// Failure is a failed turn or delivery that has not been retried.
type Failure struct {
	Conversation string `json:"conversation"`
	// Seq identifies the failure for [Admin.Retry].
	Seq uint64 `json:"seq"`
	// Stage is "turn" or "delivery".
	Stage   string    `json:"stage"`
	At      time.Time `json:"at"`
	Answers []string  `json:"answers"`
	Error   string    `json:"error"`
}

// Failures lists the failures.
func (a *Admin) Failures(ctx context.Context, page Page) (Failures, error) {
	found, err := pageOf[Failure](page)
	if err != nil {
		return Failures{}, err
	}
	state, err := stream.State(ctx, a.js, a.ns.FailureStream())
	if err == nil {
		err = found.scanBack(ctx, a.js, a.ns.FailureStream(), state, jetstream.ConsumerConfig{}, eachFailure(found.add))
	}
	return Failures{Failures: found.rows, Next: found.next}, unavailable(err)
}

// eachFailure visits the failures of a scan, each with its place in the list.
func eachFailure(visit func(place uint64, f Failure) error) stream.Visitor {
	return func(msg jetstream.Msg, meta *jetstream.MsgMetadata) error {
		if f := (Failure{At: meta.Timestamp.UTC()}); json.Unmarshal(msg.Data(), &f) == nil {
			return visit(meta.Sequence.Stream, f)
		}
		return nil
	}
}
