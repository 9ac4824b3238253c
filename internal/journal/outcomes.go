package journal

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// LastOutcomes returns the sequence of each conversation's last outcome. It reads the headers of the whole stream.
func (l Log) LastOutcomes(ctx context.Context) (map[names.Key]uint64, error) {
	last := map[names.Key]uint64{}
	config := jetstream.ConsumerConfig{HeadersOnly: true}
	err := stream.Scan(ctx, l.JetStream, l.Namespace.ChatStream(), config, func(stored stream.Stored) error {
		key, misaddressed := l.Namespace.ChatKey(stored.Subject)
		if misaddressed == nil && stored.Header.Get(kindHeader) == (Outcome{}).kind() {
			last[key] = stored.Seq
		}
		return nil
	})
	return last, err
}
