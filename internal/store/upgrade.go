package store

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// upgradedKey is where the chat stream's metadata holds [journal.Log.Upgraded]. A stream of an earlier release lacks it.
const upgradedKey = "turngate.format3_since"

// neverUpgraded is its value in a stream that this format has created.
const neverUpgraded = "0001-01-01T00:00:00Z"

// noteUpgrade marks the chat stream of an earlier release with the server's time. It updates info to match.
func (s *Store) noteUpgrade(ctx context.Context, info *jetstream.StreamInfo) error {
	if info.Config.Metadata[upgradedKey] != "" {
		return nil
	}
	info.Config.Metadata[upgradedKey] = info.TimeStamp.UTC().Format(time.RFC3339Nano)
	_, err := s.js.UpdateStream(ctx, info.Config)
	return err
}

// upgradedAt returns the time of that mark, or zero.
func upgradedAt(chat *jetstream.StreamInfo) time.Time {
	at, _ := time.Parse(time.RFC3339Nano, chat.Config.Metadata[upgradedKey])
	return at
}
