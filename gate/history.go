package gate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/kit/diff"
	"github.com/turngate/turngate/internal/kit/fold"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// matchesQuoted is how many of the added lines that match a search a revision quotes, and how many of the removed ones.
const matchesQuoted = 3

// HistoryQuery chooses a page of a [History].
type HistoryQuery struct {
	// Contains keeps only the versions that added or removed a line with that text, in any case.
	Contains string
	// Before is the Next of the page before. A Limit of 0 is 100.
	Before uint64
	Limit  int
}

// History is a [Trail] that also says what each version changed.
type History struct {
	Entries []Revision `json:"entries"`
	// Next is the Before of the next page, or 0 on the last.
	Next uint64 `json:"next,omitempty"`
	// Latest is the document's newest version, which may be a delete.
	Latest Entry `json:"latest,omitzero"`
}

// Revision is a version with what it changed, or a refusal.
type Revision struct {
	Entry
	// Seq is its place in the audit trail. For a version, that is its number.
	Seq uint64 `json:"seq"`
	// Outcome is how the statistics count it.
	Outcome Outcome `json:"outcome"`
	// Added and Removed count lines. They are nil for a refusal, a move
	// and binary content, and if the version before is no longer kept.
	Added   *int `json:"added,omitempty"`
	Removed *int `json:"removed,omitempty"`
	// Matches quotes the first few changed lines that a search found, each after its "-" or "+".
	Matches []string `json:"matches,omitempty"`
	// Uncompared says that it changed text over too many lines to compare. A search lists it if that part has the text at all.
	Uncompared bool `json:"uncompared,omitempty"`
}

// History is [Gate.Log] with the lines that each version added and removed, and can search those. It reads
// every version that it passes, so a page ends early after 2 s. Only one without a Next has reached the end.
func (g *Gate) History(ctx context.Context, path string, q HistoryQuery) (History, error) {
	q.Limit = cmp.Or(q.Limit, limits.DefaultPage)
	if err := q.validate(); err != nil {
		return History{}, err
	}
	history := History{Entries: []Revision{}}
	var last uint64
	reader := backReader{archive: g.archive, read: map[uint64]record{}}
	deadline := time.Now().Add(limits.SearchTime)
	latest, err := g.walkTrail(ctx, path, q.Before, q.Limit+1, func(seq uint64, entry Entry) error {
		if len(history.Entries) == q.Limit || last > 0 && time.Now().After(deadline) {
			history.Next = last
			return stream.ErrEnough
		}
		last = seq
		changed, err := reader.changeOf(ctx, entry)
		if revision, wanted := changed.describe(Revision{Entry: entry, Seq: seq, Outcome: entry.Outcome()}, q.Contains); wanted {
			history.Entries = append(history.Entries, revision)
		}
		return err
	})
	history.Latest = latest
	return history, err
}

func (q HistoryQuery) validate() error {
	if len(q.Contains) > limits.Pattern {
		return invalid(fmt.Errorf("the text to search for is too long; shorten it to %d bytes", limits.Pattern))
	}
	return validateLimit(q.Limit)
}

// contents is a document before and after a version. It is nil where there is nothing to compare.
type contents struct{ before, after string }

// describe adds the changed lines to a revision, and reports whether a search wants it. An empty search wants all.
func (c *contents) describe(r Revision, search string) (_ Revision, wanted bool) {
	if c == nil {
		return r, search == ""
	}
	matches := fold.Finder(search)
	if before, after := diff.Differing(c.before, c.after); search != "" && !matches(before) && !matches(after) {
		return r, false
	}
	added, removed, compared := diff.Lines(c.before, c.after)
	if compared {
		r.Added, r.Removed = new(len(added)), new(len(removed))
	}
	r.Uncompared = !compared && text.Valid(c.before) && text.Valid(c.after)
	if search != "" {
		r.Matches = append(quote("-", removed, search), quote("+", added, search)...)
	}
	return r, search == "" || len(r.Matches) > 0 || r.Uncompared
}

func quote(sign string, lines []string, search string) (quoted []string) {
	for _, line := range lines {
		if len(quoted) == matchesQuoted {
			break
		}
		if at := fold.Index(line, search); at >= 0 {
			quoted = append(quoted, sign+text.ClipAround(strings.TrimRight(line, "\r\n"), at, limits.MatchText))
		}
	}
	return quoted
}

// backReader reads a document's versions from the newest to the oldest. It keeps
// the layers that they are built from, so that each entry is read only once.
type backReader struct {
	archive archive
	read    map[uint64]record
}

// changeOf returns nil for a refusal and for a move, and if either version is no longer kept.
func (b backReader) changeOf(ctx context.Context, entry Entry) (*contents, error) {
	if entry.Version == 0 || entry.MovedFrom != "" || entry.MovedTo != "" {
		return nil, nil
	}
	maps.DeleteFunc(b.read, func(version uint64, _ record) bool { return version > entry.Version })
	at, _ := names.PathOf(entry.Path) // It is a document's.
	after, afterErr := b.version(ctx, at, entry.Version)
	before, beforeErr := b.version(ctx, at, entry.Previous)
	if err := cmp.Or(afterErr, beforeErr); err != nil || after.seq != entry.Version || before.seq != entry.Previous {
		return nil, err
	}
	return &contents{before: before.content, after: after.content}, nil
}

// version is [archive.wholeVersion] from what has been read already.
func (b backReader) version(ctx context.Context, at names.Path, version uint64) (record, error) {
	if found, known := b.read[version]; known {
		return found, nil
	}
	found, err := b.archive.version(ctx, at, version)
	if err == nil {
		err = b.archive.holdFor(ctx, found)
	}
	if err == nil {
		found, err = b.archive.withBody(ctx, at, found)
	}
	if err != nil {
		return record{}, err
	}
	if found.delta != nil {
		base, err := b.version(ctx, at, min(found.delta.On, version-1))
		var fits bool
		if found, fits = found.builtOn(base); err != nil || !fits {
			return record{}, err
		}
	}
	b.read[version] = found
	return found, nil
}
