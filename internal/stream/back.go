package stream

import (
	"context"
	"errors"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
)

// ErrEnough ends a backward scan early, and is no failure.
var ErrEnough = errors.New("the scan has gone far enough")

// Range is the sequences from First through Last.
type Range struct{ First, Last uint64 }

// ScanBack visits the entries of a range, the newest first, until visit returns an error. NATS reads only
// forwards, so it scans ever longer stretches. The first has about as many sequences as entries are wanted.
func ScanBack(ctx context.Context, js jetstream.JetStream, stream string, config jetstream.ConsumerConfig, within Range, wanted int, visit Visitor) error {
	within.First = max(within.First, 1)
	for length := uint64(max(wanted, 16)); within.Last >= within.First; {
		stretch := Range{First: within.Last - min(length-1, within.Last-within.First), Last: within.Last}
		found, whole, err := newestOf(ctx, js, stream, config, stretch)
		if err != nil {
			return err
		}
		for _, msg := range slices.Backward(found) {
			meta, _ := msg.Metadata() // The scan has read it before.
			if err := visit(msg, meta); errors.Is(err, ErrEnough) {
				return nil
			} else if err != nil {
				return err
			}
			within.Last = meta.Sequence.Stream - 1
		}
		if whole {
			within.Last, length = stretch.First-1, 4*length
		} else {
			length = scanBatch
		}
	}
	return nil
}

// newestOf returns the last entries of a stretch, and whether those are all.
func newestOf(ctx context.Context, js jetstream.JetStream, stream string, config jetstream.ConsumerConfig, stretch Range) (found []jetstream.Msg, whole bool, err error) {
	config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, stretch.First
	batch := int(min(stretch.Last-stretch.First+1, scanBatch/4)) // The last batch reads past the stretch.
	whole = true
	err = scan(ctx, js, stream, config, batch, func(msg jetstream.Msg, meta *jetstream.MsgMetadata) error {
		if meta.Sequence.Stream <= stretch.Last {
			found = append(found, msg)
		}
		if len(found) > 4*scanBatch {
			found, whole = found[1:], false
		}
		if meta.Sequence.Stream >= stretch.Last {
			return ErrEnough
		}
		return nil
	})
	if errors.Is(err, ErrEnough) {
		err = nil
	}
	return found, whole, err
}

// Info returns what a stream's leader says about it.
func Info(ctx context.Context, js jetstream.JetStream, name string) (jetstream.StreamInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	handle, err := js.Stream(ctx, name)
	if err != nil {
		return jetstream.StreamInfo{}, Translate(err)
	}
	return *handle.CachedInfo(), nil
}

// State returns a stream's counts and sequences.
func State(ctx context.Context, js jetstream.JetStream, name string) (jetstream.StreamState, error) {
	info, err := Info(ctx, js, name)
	return info.State, err
}

// Before returns the part of a range that lies before seq, or all of it if seq is 0.
func (r Range) Before(seq uint64) Range {
	if seq > 0 {
		r.Last = min(r.Last, seq-1)
	}
	return r
}
