package loss

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

const (
	// secondLook is how long a replicated stream gets to catch up, or its old leader to step down.
	secondLook = time.Second
	// mostDeleted bounds the answer that tells of a cut, since it also lists each deleted sequence.
	// So damage in the middle of a stream with more removed entries than this is not reported.
	mostDeleted = 2_000_000
	// newestEntries is how far back a turn is looked for whose outcome a crash has taken.
	newestEntries = 128
	// readers is how many requests are under way at once.
	readers = 16
)

// look asks NATS about one stream. If thorough, it also asks what NATS has cut from its files.
func (m *Monitor) look(ctx context.Context, name string, expected mark, thorough bool) (sighting, error) {
	for tries := 1; ; tries++ {
		handle, err := m.JetStream.Stream(ctx, name)
		if err != nil {
			return sighting{}, err
		}
		state := handle.CachedInfo().State
		replicated := handle.CachedInfo().Config.Replicas > 1
		s := sighting{stream: name, last: mark{state.LastSeq, state.LastTime}, entries: state.Msgs, bytes: state.Bytes, expected: expected}
		if expected.Seq > 0 && expected.Seq <= s.last.Seq && !expected.At.IsZero() && !expected.At.Equal(s.last.At) {
			entry, err := stream.AskLeader(ctx, m.JetStream, name, stream.Query{Seq: expected.Seq})
			if err != nil {
				return s, err
			}
			s.found = entry.Time
		}
		// A replica gets what it has cut back from the others.
		if thorough && !replicated && state.NumDeleted < mostDeleted {
			s.cut, err = stream.BytesCut(ctx, m.JetStream, name)
		}
		if err != nil || !replicated || tries > 1 || s.judge().Entries == 0 {
			return s, err
		}
		backoff.Wait(ctx, secondLook)
	}
}

// countLostOutcomes finds conversations among the newest entries whose log ends before a turn that is known to have ended.
func (m *Monitor) countLostOutcomes(ctx context.Context, last, ackFloor uint64) (lost uint64, err error) {
	logs, err := m.readRange(ctx, stream.Range{First: last - min(last, newestEntries) + 1, Last: last})
	if err != nil {
		return 0, err
	}
	cutOff, err := inParallel(ctx, slices.Collect(maps.Keys(logs)), func(ctx context.Context, key names.Key) (bool, error) {
		counter, _, err := m.Counter(ctx, key)
		if err != nil {
			return false, err
		}
		entry := logs[key][len(logs[key])-1]
		if parked, err := m.ParkedAlarm(ctx, key); err != nil || parked.Seq > entry.Seq { // Its input is acknowledged before its turn.
			return false, err
		}
		tail, err := m.Tail(ctx, key)
		return tail == entry.Seq && lacksOutcome(entry, counter, ackFloor), err
	})
	for _, isCutOff := range cutOff {
		if isCutOff {
			lost++
		}
	}
	return lost, err
}

// readRange returns the entries of a range of the chat stream, by conversation and in order.
// It asks the leader for each, since a scan may go to a replica that is behind, and needs a consumer to spare.
func (m *Monitor) readRange(ctx context.Context, r stream.Range) (map[names.Key][]journal.Entry, error) {
	type keyed struct {
		key   names.Key
		entry journal.Entry
	}
	var seqs []uint64
	for seq := r.First; seq <= r.Last; seq++ {
		seqs = append(seqs, seq)
	}
	found, err := inParallel(ctx, seqs, func(ctx context.Context, seq uint64) (keyed, error) {
		key, entry, err := m.Entry(ctx, seq)
		return keyed{key, entry}, err
	})
	logs := map[names.Key][]journal.Entry{}
	for _, f := range found {
		if f.entry.Body != nil {
			logs[f.key] = append(logs[f.key], f.entry)
		}
	}
	return logs, err
}

// inParallel returns the answers to some questions, in their order.
func inParallel[Q, A any](ctx context.Context, questions []Q, ask func(context.Context, Q) (A, error)) ([]A, error) {
	answers := make([]A, len(questions))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for i, question := range questions {
		group.Go(func() (err error) {
			answers[i], err = ask(ctx, question)
			return err
		})
	}
	err := group.Wait()
	return answers, err
}
