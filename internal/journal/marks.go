package journal

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/stream"
)

// The keys of the chat stream's metadata that say how to read a message which was published straight to NATS.
const (
	upgradedKey   = "turngate.format3_since"
	staffPauseKey = "turngate.staff_pause"
)

// Mark puts [Log.Upgraded], unless it is there already, and [Log.StaffPause] into the chat stream's metadata.
// It reports whether that has changed anything.
func Mark(metadata map[string]string, upgraded time.Time, staffPause time.Duration) (changed bool) {
	changed = metadata[upgradedKey] == "" || metadata[staffPauseKey] != staffPause.String()
	if metadata[upgradedKey] == "" {
		metadata[upgradedKey] = upgraded.UTC().Format(time.RFC3339Nano)
	}
	metadata[staffPauseKey] = staffPause.String()
	return changed
}

// UpgradedAt returns [Log.Upgraded]. If only an earlier release has opened the stream, that is the present.
func UpgradedAt(chat *jetstream.StreamInfo) time.Time {
	at, err := time.Parse(time.RFC3339Nano, chat.Config.Metadata[upgradedKey])
	if err != nil {
		return chat.TimeStamp
	}
	return at
}

// asMarked returns a log that reads as the workers do.
func (l Log) asMarked(ctx context.Context) (Log, error) {
	if !l.Standalone {
		return l, nil
	}
	chat, err := stream.Info(ctx, l.JetStream, l.Namespace.ChatStream())
	if err != nil {
		return l, err
	}
	l.Upgraded = UpgradedAt(&chat)
	l.StaffPause, _ = time.ParseDuration(chat.Config.Metadata[staffPauseKey]) // Without it, the default holds.
	return l, nil
}
