package journal

import (
	"context"
	"encoding/json"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/window"
)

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
