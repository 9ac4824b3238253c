package journal

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// Queued is an entry in the index of the conversations that have an open [Wait]. The log has the last word.
//
// It is a note with all of its fields in its subject. So NATS lists the index from its memory of
// subjects, in one request that reads no entry, however many idle conversations lie in between.
type Queued struct {
	Key names.Key
	// Place and Since are the sequence and the time of the oldest open ask.
	Place uint64
	Since time.Time

	asOf uint64 // the last entry of the log that its writer had read
}

const queuedFields = "%d.%d.%d"

func (l Log) queueSubject(key names.Key, fields string) string {
	return l.Namespace.Note("waiting." + key + "." + names.Key(fields))
}

func (l Log) subjectOfQueued(q Queued) string {
	return l.queueSubject(q.Key, fmt.Sprintf(queuedFields, q.asOf, q.Place, q.Since.UnixNano()))
}

// QueueEntries selects a conversation's entries in the index, or with [names.Any] all of them.
func (l Log) QueueEntries(key names.Key) stream.Selection {
	return stream.Matching(l.Namespace.ChatStream(), l.queueSubject(key, string(names.All)))
}

func (l Log) readQueue(ctx context.Context, key names.Key) (entries []Queued, err error) {
	selection := l.QueueEntries(key)
	subjects, err := stream.Subjects(ctx, l.JetStream, selection.Stream, selection.Filter)
	for subject := range subjects {
		owner, fields, _ := strings.Cut(strings.TrimPrefix(subject, l.Namespace.Note("waiting.")), ".")
		q := Queued{Key: names.Key(owner)}
		var since int64
		if _, unreadable := fmt.Sscanf(fields, queuedFields, &q.asOf, &q.Place, &since); unreadable == nil {
			q.Since = time.Unix(0, since).UTC()
			entries = append(entries, q)
		}
	}
	return entries, err
}

// Queue returns the index, the longest wait first.
func (l Log) Queue(ctx context.Context) ([]Queued, error) {
	entries, err := l.readQueue(ctx, names.Any)
	newest := map[names.Key]Queued{}
	for _, q := range entries {
		if q.asOf > newest[q.Key].asOf {
			newest[q.Key] = q
		}
	}
	return slices.SortedFunc(maps.Values(newest), func(x, y Queued) int { return cmp.Compare(x.Place, y.Place) }), err
}

// IndexWait brings the index in line with a conversation's wait, as it was at the entry asOf.
// It removes only what is older than that, so a caller that is behind takes nobody out of the queue.
func (l Log) IndexWait(ctx context.Context, key names.Key, wait Wait, asOf uint64) error {
	entries, err := l.readQueue(ctx, key)
	if err != nil {
		return err
	}
	isCurrent := func(q Queued) bool { return q.asOf >= asOf }
	if open := wait.Open(); len(open) > 0 && !slices.ContainsFunc(entries, isCurrent) {
		subject := l.subjectOfQueued(Queued{Key: key, Place: open[0].Seq, Since: open[0].At, asOf: asOf})
		if _, err := stream.Publish(ctx, l.JetStream, &nats.Msg{Subject: subject, Header: stream.Stamp(nats.Header{kindHeader: {noteKind}})}); err != nil {
			return err
		}
	}
	return l.removeQueued(ctx, slices.DeleteFunc(entries, isCurrent))
}

// Unqueue removes a conversation in which nobody was waiting at the entry asOf. An asOf of 0 says that it had no log.
func (l Log) Unqueue(ctx context.Context, key names.Key, asOf uint64) error {
	entries, err := l.readQueue(ctx, key)
	if err == nil && asOf == 0 { // A worker has made its entry just after an erase, unless the conversation has begun again.
		var tail uint64
		if tail, err = l.Tail(ctx, key); tail > 0 {
			return nil
		}
		asOf = math.MaxUint64
	}
	if err != nil {
		return err
	}
	return l.removeQueued(ctx, slices.DeleteFunc(entries, func(q Queued) bool { return q.asOf > asOf }))
}

func (l Log) removeQueued(ctx context.Context, entries []Queued) error {
	for _, q := range entries {
		if err := stream.RemoveAll(ctx, l.JetStream, stream.Matching(l.Namespace.ChatStream(), l.subjectOfQueued(q))); err != nil {
			return err
		}
	}
	return nil
}
