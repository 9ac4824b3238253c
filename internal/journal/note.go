package journal

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/window"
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
	return l.purgeCounter(ctx, incoming.Subject, incoming.Seq+1)
}

func (l Log) incomingNote(ctx context.Context, name names.Key) (stream.Stored, error) {
	return stream.AskLeader(ctx, l.JetStream, l.counters(), stream.Query{LastFor: l.Namespace.BucketKey("counters", name)})
}

// ShapeOf is what the window's learner is told of a message.
func ShapeOf(m Message) window.Shape {
	return window.ShapeOf(m.Text, len(m.Attachments) > 0, m.Button != "")
}

// learned is a learner as it is stored. All workers write it to one note.
type learned struct {
	Format int `json:"format"`
	window.Learner
}

// SetLearned replaces the stored learner.
func (l Log) SetLearned(ctx context.Context, learner window.Learner) error {
	data, err := json.Marshal(learned{window.Format, learner})
	if err != nil {
		return err
	}
	_, revision, err := l.Note(ctx, names.Learned)
	if err == nil {
		_, err = l.SetNote(ctx, names.Learned, data, revision)
	}
	return err
}

// Learned returns the stored learner. One that is missing or unreadable is zero, and a later release's is [stream.ErrNewerFormat].
func (l Log) Learned(ctx context.Context) (window.Learner, error) {
	data, _, err := l.Note(ctx, names.Learned)
	var value learned
	readable := json.Unmarshal(data, &value) == nil
	switch {
	case value.Format > window.Format:
		return window.Learner{}, stream.ErrNewerFormat
	case !readable || value.Format != window.Format || min(value.Messages, value.Waits) < 0:
		return window.Learner{}, err
	}
	return value.Learner, err
}
