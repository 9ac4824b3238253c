package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// EmbeddedName is the name by which a client knows an embedded server.
	EmbeddedName = "turngate-embedded"
	// OverwriteSubject is where an embedded server takes a [Selection] to overwrite. It answers with an error's text, or with nothing.
	OverwriteSubject = "$TURNGATE.overwrite"

	// overwriteTime is long because the server's first overwrite reads all of a stream's files.
	overwriteTime = time.Minute
	// erasePasses bounds how often Erase starts again for entries that were stored while it ran.
	erasePasses = 3
)

// Selection is the entries of a stream whose subjects match a filter, from one sequence through another.
type Selection struct {
	Stream  string `json:"stream"`
	Filter  string `json:"filter"`
	From    uint64 `json:"from"`
	Through uint64 `json:"through"`
}

// Matching selects every entry whose subject matches the filter.
func Matching(name, filter string) Selection {
	return Selection{Stream: name, Filter: filter, From: 1, Through: math.MaxUint64}
}

// Erase removes and overwrites the selected entries, the oldest first. After an error, call it again.
//
// An embedded server overwrites each entry where it lies, and also those that were removed earlier.
// Any other server can overwrite an entry only as it removes it, and rewrites a whole block for each.
func Erase(ctx context.Context, js jetstream.JetStream, s Selection) error {
	inPlace, err := overwritesInPlace(ctx, js, s.Stream)
	if err != nil {
		return err
	}
	if err := removeSelected(ctx, js, s, !inPlace); err != nil || !inPlace {
		return err
	}
	return askToOverwrite(ctx, js, s)
}

// RemoveAll removes the selected entries, and overwrites none.
func RemoveAll(ctx context.Context, js jetstream.JetStream, s Selection) error {
	return removeSelected(ctx, js, s, false)
}

// Overwrite overwrites those of the selected entries that have been removed already. Only an
// embedded server can, so on any other it does nothing.
func Overwrite(ctx context.Context, js jetstream.JetStream, s Selection) error {
	inPlace, err := overwritesInPlace(ctx, js, s.Stream)
	if err != nil || !inPlace {
		return err
	}
	return askToOverwrite(ctx, js, s)
}

// overwritesInPlace reports whether the server is embedded, and keeps the stream in files that it can read.
func overwritesInPlace(ctx context.Context, js jetstream.JetStream, name string) (bool, error) {
	switch js.Conn().ConnectedServerName() {
	case "":
		return false, nats.ErrDisconnected
	case EmbeddedName:
		info, err := Info(ctx, js, name)
		return info.Config.Storage == jetstream.FileStorage && info.Config.Compression == jetstream.NoCompression, err
	}
	return false, nil
}

// removeSelected removes one entry at a time, for the reason that [Remove] gives.
func removeSelected(ctx context.Context, js jetstream.JetStream, s Selection, overwrite bool) error {
	for range erasePasses {
		last, err := AskLeader(ctx, js, s.Stream, Query{LastFor: s.Filter})
		through := min(last.Seq, s.Through)
		if err != nil || through < s.From {
			return err
		}
		for s.From <= through {
			next, err := AskLeader(ctx, js, s.Stream, Query{Seq: s.From, NextFor: s.Filter})
			if err != nil || next.Seq == 0 || next.Seq > s.Through {
				return err
			}
			if err := removeOne(ctx, js, s.Stream, next.Seq, overwrite); err != nil {
				return err
			}
			s.From = next.Seq + 1
		}
	}
	return nil
}

func askToOverwrite(ctx context.Context, js jetstream.JetStream, s Selection) error {
	ctx, cancel := context.WithTimeout(ctx, overwriteTime)
	defer cancel()
	request, _ := json.Marshal(s) // No field can fail.
	answer, err := js.Conn().RequestWithContext(ctx, OverwriteSubject, request)
	if err == nil && len(answer.Data) > 0 {
		err = errors.New(string(answer.Data))
	}
	if err != nil {
		return fmt.Errorf("what was removed from %s may still be on the disk (%w)", s.Stream, Translate(err))
	}
	return nil
}
