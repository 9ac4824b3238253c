package loss

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

const (
	// repairTime bounds one try. The next goes on where it stopped.
	repairTime = time.Minute
	// fillerPath is no document's, since a path's own '=' is always followed by two hex digits.
	fillerPath names.Path = "=skipped"
	// fillerBatch is how many fillers are stored at once, since the storage may be nearly full.
	fillerBatch = 500
)

func (m *Monitor) repair(ctx context.Context, owed repairs, versions, ackFloor uint64) error {
	m.Logger.Info("repairing what may have outlived its entries", "counters", owed.counters, "consumer", owed.consumer, "versions_above", versions)
	// Turns take a while to stop, and other workers go on meanwhile.
	if owed.counters {
		if err := m.wipe(ctx, names.Any); err != nil {
			return err
		}
	}
	m.Halt()
	ctx, cancel := context.WithTimeout(ctx, repairTime)
	defer cancel()
	if err := m.skipVersions(ctx, versions); err != nil || !owed.counters {
		return err
	}
	// The turns may have written what they remembered.
	if err := m.wipe(ctx, names.Any); err != nil {
		return err
	}
	m.audit = audit{floor: m.Fence.reset()}
	signal(m.wiped)
	if !owed.consumer {
		m.audit.floor.Seq = ackFloor
		return nil
	}
	if err := m.dropLostFailures(ctx); err != nil {
		return err
	}
	if err := m.RewindObserver(ctx); err != nil {
		return err
	}
	// With a new consumer, workers go through the whole chat stream, and answer every message that has no outcome there.
	if err := m.JetStream.DeleteConsumer(ctx, m.Namespace.ChatStream(), names.Consumer); !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return err
	}
	return nil
}

// wipe removes a conversation's counter, or with [names.Any] every conversation's. That leaves the bucket's other keys.
func (m *Monitor) wipe(ctx context.Context, key names.Key) error {
	ctx, cancel := context.WithTimeout(ctx, repairTime)
	defer cancel()
	counters, err := m.JetStream.Stream(ctx, m.Namespace.BucketStream("counters"))
	if err != nil {
		return err
	}
	return counters.Purge(ctx, jetstream.WithPurgeSubject(m.Namespace.BucketKey("counters", key)))
}

// dropLostFailures unlists the failures whose outcomes are gone, since nobody could retry them.
func (m *Monitor) dropLostFailures(ctx context.Context) error {
	js, ns := m.JetStream, m.Namespace
	var lost []uint64
	err := stream.Scan(ctx, js, ns.FailureStream(), jetstream.ConsumerConfig{HeadersOnly: true}, func(failure stream.Stored) error {
		key, seq := ns.FailureOf(failure.Subject)
		if seq == 0 {
			return nil
		}
		owner, _, err := m.Entry(ctx, seq)
		if owner != key {
			lost = append(lost, failure.Seq)
		}
		return err
	})
	if err != nil {
		return err
	}
	return stream.Remove(ctx, js, ns.FailureStream(), lost)
}

// skipVersions uses up the document stream's sequences through last. NATS has no
// request for that, so it stores empty entries, and then removes them.
func (m *Monitor) skipVersions(ctx context.Context, last uint64) error {
	documents, err := m.JetStream.Stream(ctx, m.Namespace.DocumentStream())
	if err != nil {
		return err
	}
	filler := &nats.Msg{Subject: m.Namespace.Refusals(fillerPath)}
	for reached := documents.CachedInfo().State.LastSeq; ; {
		if err := documents.Purge(ctx, jetstream.WithPurgeSubject(filler.Subject)); err != nil || reached >= last {
			return err
		}
		for range min(last-reached, fillerBatch) - 1 {
			if err := m.JetStream.Conn().PublishMsg(filler); err != nil {
				return err
			}
		}
		// The answer comes after all of them are stored, which may take longer than one write.
		ack, err := m.JetStream.PublishMsg(ctx, filler)
		if err != nil {
			return fmt.Errorf("skip version numbers: %w", err)
		}
		reached = ack.Sequence
	}
}
