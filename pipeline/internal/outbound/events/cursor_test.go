package events

import (
	"errors"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/stream"
)

func TestACursorTakesEachEntryOnce(t *testing.T) {
	c := newCursor(jetstream.SequenceInfo{Consumer: 20, Stream: 10}, []pending{{seq: 9}})
	delivery := uint64(20)
	for _, step := range []struct {
		what  string
		seq   uint64
		isNew bool
	}{
		{"the next entry", 11, true},
		{"that entry again", 11, false},
		{"an inherited entry", 9, false},
		{"an entry that should have been inherited", 7, true},
		{"that entry again", 7, false},
	} {
		delivery++
		if isNew, err := c.advance(step.seq, delivery); isNew != step.isNew || err != nil {
			t.Errorf("%s gave %v, %v", step.what, isNew, err)
		}
	}
	if isNew, err := c.advance(13, delivery+2); isNew || !errors.Is(err, stream.ErrGap) {
		t.Errorf("a lost delivery gave %v, %v", isNew, err)
	}
}
