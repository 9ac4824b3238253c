package journal

import (
	"context"
	"strconv"
	"strings"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// bookmark names the note that says from which sequence a conversation's events are still to be posted. It
// takes the place of unacknowledged entries, of which the observer's consumer allows only so many in all.
func bookmark(key names.Key) names.Key { return "unobserved." + key }

func (l Log) bookmarks(key names.Key) stream.Selection {
	return stream.Matching(l.Namespace.ChatStream(), l.Namespace.Note(bookmark(key)))
}

// SetBookmark stores or moves a conversation's bookmark.
func (l Log) SetBookmark(ctx context.Context, key names.Key, from uint64) error {
	old, err := l.last(ctx, l.bookmarks(key).Filter)
	if err == nil {
		_, err = l.SetNote(ctx, bookmark(key), strconv.AppendUint(nil, from, 10), old.Seq)
	}
	return err
}

// RemoveBookmark removes a conversation's bookmark, and any that a failed move has left.
func (l Log) RemoveBookmark(ctx context.Context, key names.Key) error {
	for {
		oldest, err := stream.AskLeader(ctx, l.JetStream, l.Namespace.ChatStream(), stream.Query{Seq: 1, NextFor: l.bookmarks(key).Filter})
		if err != nil || oldest.Seq == 0 {
			return err
		}
		if err := stream.Remove(ctx, l.JetStream, l.Namespace.ChatStream(), []uint64{oldest.Seq}); err != nil {
			return err
		}
	}
}

// OverwriteBookmarks overwrites those of a conversation that have been removed, where the server can.
func (l Log) OverwriteBookmarks(ctx context.Context, key names.Key) error {
	return stream.Overwrite(ctx, l.JetStream, l.bookmarks(key))
}

// Bookmarks returns every bookmark. It asks the leader, since one that is missed would lose events.
func (l Log) Bookmarks(ctx context.Context) (map[names.Key]uint64, error) {
	all := map[names.Key]uint64{}
	for query := (stream.Query{Seq: 1, NextFor: l.bookmarks(names.Any).Filter}); ; {
		note, err := stream.AskLeader(ctx, l.JetStream, l.Namespace.ChatStream(), query)
		if err != nil || note.Seq == 0 {
			return all, err
		}
		from, _ := strconv.ParseUint(string(note.Data), 10, 64) // With one that is unreadable, the conversation's events start over.
		all[names.Key(strings.TrimPrefix(note.Subject, l.bookmarks("").Filter))] = max(from, 1)
		query.Seq = note.Seq + 1
	}
}

// CountBookmarks returns how many conversations have one.
func (l Log) CountBookmarks(ctx context.Context) (uint64, error) {
	return stream.CountSubjects(ctx, l.JetStream, l.Namespace.ChatStream(), l.bookmarks(names.Any).Filter)
}

// NextObserved returns the sequence of a conversation's first entry from a sequence on that may make events, or 0.
func (l Log) NextObserved(ctx context.Context, key names.Key, from uint64) (uint64, error) {
	for query := (stream.Query{Seq: from, NextFor: l.Namespace.Chat(key)}); ; {
		stored, err := stream.AskLeader(ctx, l.JetStream, l.Namespace.ChatStream(), query)
		if err != nil || stored.Seq == 0 || l.ObservedKey(stored.Subject, stored.Header) != "" {
			return stored.Seq, err
		}
		query.Seq = stored.Seq + 1
	}
}
