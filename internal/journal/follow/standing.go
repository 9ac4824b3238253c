package follow

import (
	"context"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/names"
)

// recentTurns is how many turns are searched for a message before the whole log is.
const recentTurns = 4

// Standing is where the turn of a message stands, and how many bytes a retry of it would store.
type Standing struct {
	story.Standing
	Size int
}

// StandingOf reads where the turn of the message with an id stands.
func StandingOf(ctx context.Context, log journal.Log, key names.Key, id string) (Standing, error) {
	from, err := locate(ctx, log, key, id)
	if err != nil || from == 0 {
		return Standing{}, err
	}
	for {
		standing, err := standingFrom(ctx, log, key, id, from)
		if err != nil || standing.First == 0 || standing.First >= from {
			return standing, err
		}
		from = standing.First
	}
}

// locate returns the newest recent message with an id, or else the first entry that mentions it, or 0.
// Only the whole log can show that a message never arrived.
func locate(ctx context.Context, log journal.Log, key names.Key, id string) (seq uint64, err error) {
	err = log.WalkTurns(ctx, key, 0, recentTurns, func(entry journal.Entry) {
		if m, _ := entry.Body.(journal.Message); m.ID == id && m.NeedsAnswer() {
			seq = entry.Seq
		}
	})
	if err != nil || seq > 0 {
		return seq, err
	}
	err = log.WalkAfter(ctx, key, 0, func(entry journal.Entry) {
		if seq == 0 && story.Mentions(entry, id) {
			seq = entry.Seq
		}
	})
	return seq, err
}

func standingFrom(ctx context.Context, log journal.Log, key names.Key, id string, from uint64) (Standing, error) {
	var entries []journal.Entry
	sizes := map[uint64]int{}
	err := log.WalkTurn(ctx, key, from, func(entry journal.Entry) {
		if m, isMessage := entry.Body.(journal.Message); isMessage {
			sizes[entry.Seq] = m.Size()
		}
		entries = append(entries, story.Abridge(entry))
	})
	standing := Standing{Standing: story.Of(entries).Standing(id)}
	for _, m := range standing.Messages {
		standing.Size += sizes[m.Seq]
	}
	return standing, err
}
