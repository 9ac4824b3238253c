package terminal

import (
	"io"
	"strings"
	"testing"
)

func TestAPreviewIsErasedBeforeAnythingComesBelowIt(t *testing.T) {
	var screen strings.Builder
	p := &previewing{editor: &screen, keys: strings.NewReader("\r"), columns: 10}
	shown := func(rows string) string { return "\x1b[?7l\x1b[2mbot… " + rows + "\x1b[0m\x1b[?7h\n" }
	for i, step := range []struct {
		do   func()
		want string
	}{
		{func() { p.Preview("ab\x1b") }, shown("ab\uFFFD")},
		{func() { p.Preview("好好好") }, "\x1b[1A\x1b[J" + shown("好好\n     好")},
		{func() { _, _ = io.WriteString(p, "note\n") }, "\x1b[2A\x1b[Jnote\n" + shown("好好\n     好")},
		{func() { _, _ = p.Read(make([]byte, 1)) }, "\x1b[2A\x1b[J"},
		{func() { p.Preview("more") }, ""},
		{func() { _, _ = p.Read(make([]byte, 1)) }, shown("more")},
		{func() { p.Preview("") }, "\x1b[1A\x1b[J"},
	} {
		screen.Reset()
		if step.do(); screen.String() != step.want {
			t.Errorf("step %d wrote %q, want %q", i, screen.String(), step.want)
		}
	}
}
