package stream

import (
	"context"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

// Range is the sequences from First through Last.
type Range struct{ First, Last uint64 }

// Before returns the part of a range that lies before seq, or all of it if seq is 0.
func (r Range) Before(seq uint64) Range {
	if seq > 0 {
		r.Last = min(r.Last, seq-1)
	}
	return r
}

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
		for _, entry := range slices.Backward(found) {
			if err := visit(entry); err != nil {
				return unlessEnough(err)
			}
			within.Last = entry.Seq - 1
		}
		if whole {
			within.Last = stretch.First - 1
			length *= 4
		} else {
			length = scanBatch
		}
	}
	return nil
}

// newestOf returns the last entries of a stretch, and whether those are all.
func newestOf(ctx context.Context, js jetstream.JetStream, stream string, config jetstream.ConsumerConfig, stretch Range) (found []Stored, whole bool, err error) {
	config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, stretch.First
	batch := int(min(stretch.Last-stretch.First+1, scanBatch/4)) // The last batch reads past the stretch.
	whole = true
	err = scan(ctx, js, stream, config, batch, func(entry Stored) error {
		if entry.Seq <= stretch.Last {
			found = append(found, entry)
		}
		if len(found) > 4*scanBatch {
			found, whole = found[1:], false
		}
		if entry.Seq >= stretch.Last {
			return ErrEnough
		}
		return nil
	})
	return found, whole, unlessEnough(err)
}
