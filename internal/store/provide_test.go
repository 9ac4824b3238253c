package store

import (
	"strconv"
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

func TestAStreamOfTheNextLayoutIsRefused(t *testing.T) {
	want := Config{Namespace: names.Default}.streams()[0].StreamConfig
	if err := compatible(want, want); err != nil {
		t.Errorf("a stream of this layout: %v", err)
	}
	have := want
	have.Metadata = map[string]string{stream.LayoutKey: strconv.Itoa(stream.Layout + 1)}
	if err := compatible(have, want); err == nil || !strings.Contains(err.Error(), "upgrade turngate") {
		t.Errorf("a stream of the next layout: %v", err)
	}
}
