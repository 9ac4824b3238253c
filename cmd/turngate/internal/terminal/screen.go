package terminal

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/turngate/turngate/internal/limits"
)

// Screen is where lines are typed and events are shown.
type Screen interface {
	io.WriteCloser
	// Lines ends with the input. Err then says whether that was an error.
	Lines() iter.Seq[string]
	Err() error
	Interactive() bool
	// Preview replaces the words that may still be taken back, on a screen that can do so.
	Preview(words string)
}

// Open returns a line editor if both ends are a terminal, so that events do
// not break into what is being typed, and otherwise plain lines.
func Open(in io.Reader, out io.Writer) (Screen, error) {
	keyboard, isFile := in.(*os.File)
	display, toFile := out.(*os.File)
	if !isFile || !toFile || !term.IsTerminal(int(keyboard.Fd())) || !term.IsTerminal(int(display.Fd())) {
		return &pipe{Writer: out, in: in}, nil
	}
	fd := int(keyboard.Fd())
	cooked, err := term.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	t := &terminal{previewing: previewing{keys: in, columns: 80}, restore: func() error { return term.Restore(fd, cooked) }}
	t.line = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{t, out}, "you> ")
	t.editor = t.line
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		t.columns = width
		_ = t.line.SetSize(width, height)
	}
	_, _ = io.WriteString(t, "Type a few lines quickly, and another while the bot is drafting. Ctrl-D leaves.\n")
	return t, nil
}

type terminal struct {
	previewing
	line    *term.Terminal
	restore func() error
}

func (t *terminal) Lines() iter.Seq[string] {
	return func(yield func(string) bool) {
		for {
			line, err := t.line.ReadLine()
			if err != nil && !errors.Is(err, term.ErrPasteIndicator) || !yield(line) {
				return
			}
		}
	}
}

func (t *terminal) Close() error {
	t.Preview("")
	err := t.restore()
	t.line.SetPrompt("")
	_, _ = io.WriteString(t, "\n")
	return err
}

func (t *terminal) Err() error        { return nil }
func (t *terminal) Interactive() bool { return true }

type pipe struct {
	io.Writer
	in  io.Reader
	err error
}

func (p *pipe) Lines() iter.Seq[string] {
	return func(yield func(string) bool) {
		lines := bufio.NewScanner(p.in)
		lines.Buffer(nil, limits.MessageBody)
		for lines.Scan() {
			if !utf8.Valid(lines.Bytes()) {
				p.err = errors.New("the input is not UTF-8; convert it to UTF-8")
				return
			}
			if !yield(strings.TrimPrefix(lines.Text(), "\uFEFF")) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			p.err = fmt.Errorf("read a line: %w", err)
		}
	}
}

func (p *pipe) Preview(string)    {}
func (p *pipe) Close() error      { return nil }
func (p *pipe) Err() error        { return p.err }
func (p *pipe) Interactive() bool { return false }
