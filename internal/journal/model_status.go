package journal

import (
	"context"
	"encoding/json"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// ModelStatus says why a worker holds model calls back. All workers write it to one key of the timers.
type ModelStatus struct {
	// State is "down", "paused" by a Retry-After, or "limited" to Rate calls a second. It is empty if all is well.
	State   string    `json:"state"`
	Until   time.Time `json:"until,omitzero"`
	Rate    float64   `json:"rate,omitempty"`
	Waiting int       `json:"waiting"`
	Error   string    `json:"error,omitempty"`
	Worker  string    `json:"worker"`
}

// modelStatusLasts is how long a status is believed, since its worker may have died.
const modelStatusLasts = 10 * time.Second

// SetModelStatus replaces the status.
func (l Log) SetModelStatus(ctx context.Context, status ModelStatus) error {
	data, err := jsontext.Marshal(status)
	if err == nil {
		_, err = stream.Publish(ctx, l.JetStream, &nats.Msg{Subject: stream.BucketSubject(l.JetStream, l.Namespace.BucketKey("timers", names.ModelStatus)), Data: data})
	}
	return err
}

// ModelStatus returns the status, which is zero if no worker has given one lately.
func (l Log) ModelStatus(ctx context.Context) (status ModelStatus, err error) {
	query := stream.Query{LastFor: l.Namespace.BucketKey("timers", names.ModelStatus)}
	stored, err := stream.AskLeader(ctx, l.JetStream, l.Namespace.BucketStream("timers"), query)
	if err == nil && time.Since(stored.Time) < modelStatusLasts {
		err = json.Unmarshal(stored.Data, &status)
	}
	return status, err
}
