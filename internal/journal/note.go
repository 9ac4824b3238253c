package journal

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// noteKind marks a note: a value of the whole namespace that the logs cannot rebuild. Notes are
// in the chat stream, where a backup has them and a wipe of the buckets does not reach.
//
// A value under a note's name in the counters replaces an older note. Format 2 stored notes
// there, and an operator sets or clears one there with `nats kv`.
const noteKind = "note"

// Note returns a note's value, which is empty if there is none, and its revision.
func (l Log) Note(ctx context.Context, name names.Key) (value []byte, revision uint64, err error) {
	// This is read first, because a move stores the note before it removes this.
	incoming, err := l.incomingNote(ctx, name)
	if err != nil {
		return nil, 0, err
	}
	note, err := l.last(ctx, l.Namespace.Note(name))
	if incoming.Time.After(note.Time) {
		return incoming.Data, note.Seq, err
	}
	return note.Data, note.Seq, err
}

// SetNote replaces a note if it is still at a revision, and returns the new one.
func (l Log) SetNote(ctx context.Context, name names.Key, value []byte, revision uint64) (uint64, error) {
	header := stream.Stamp(nats.Header{kindHeader: {noteKind}, jetstream.ExpectedLastSubjSeqHeader: {fmt.Sprint(revision)}})
	ack, err := stream.Publish(ctx, l.JetStream, &nats.Msg{Subject: l.Namespace.Note(name), Header: header, Data: value})
	if err == nil && revision > 0 {
		_ = stream.Remove(ctx, l.JetStream, l.Namespace.ChatStream(), []uint64{revision}) // One that stays is never read.
	}
	return ack.Sequence, err
}

// MoveNote takes what the counters have under a note's name into the chat stream.
func (l Log) MoveNote(ctx context.Context, name names.Key) error {
	incoming, err := l.incomingNote(ctx, name)
	if err != nil || incoming.Seq == 0 {
		return err
	}
	note, err := l.last(ctx, l.Namespace.Note(name))
	if err == nil && incoming.Time.After(note.Time) {
		_, err = l.SetNote(ctx, name, incoming.Data, note.Seq)
	}
	if err != nil {
		return err
	}
	return stream.Call(ctx, l.JetStream, "STREAM.PURGE."+l.counters(), fmt.Sprintf(`{"filter":%q,"seq":%d}`, incoming.Subject, incoming.Seq+1))
}

func (l Log) incomingNote(ctx context.Context, name names.Key) (stream.Stored, error) {
	return stream.AskLeader(ctx, l.JetStream, l.counters(), stream.Query{LastFor: l.Namespace.BucketKey("counters", name)})
}
