package terminal

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/turngate/turngate/internal/kit/text"
)

// previewRows is how much of a preview's end is shown. Rows that have scrolled away could not be taken back.
const previewRows = 8

// previewing keeps a preview in the rows above the line editor, and below all else that is written.
type previewing struct {
	editor  io.Writer
	keys    io.Reader
	columns int

	mu       sync.Mutex
	words    string
	rows     int  // that the preview has on the screen
	entering bool // the editor is about to move on from a line, which would come between
}

func (p *previewing) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(data), p.draw(string(data))
}

// Preview replaces the preview.
func (p *previewing) Preview(words string) {
	p.change(func() { p.words = words })
}

// Read gives the editor its keys.
func (p *previewing) Read(keys []byte) (int, error) {
	p.change(func() { p.entering = false })
	n, err := p.keys.Read(keys)
	p.change(func() { p.entering = bytes.ContainsAny(keys[:n], "\r\n") })
	return n, err
}

func (p *previewing) change(apply func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	words, entering := p.words, p.entering
	apply()
	if p.words != words || p.entering != entering {
		_ = p.draw("") // A terminal that is gone ends the input too.
	}
}

// draw erases the preview, writes some lines, and adds the preview again. The terminal may not wrap its rows, so their number is known.
func (p *previewing) draw(lines string) error {
	if p.rows > 0 {
		lines = fmt.Sprintf("\x1b[%dA\x1b[J", p.rows) + lines
	}
	p.rows = 0
	if p.words != "" && !p.entering {
		rows := wrapped(text.Printable(p.words), p.columns-len("bot> "))
		rows = rows[max(0, len(rows)-previewRows):]
		lines += "\x1b[?7l\x1b[2mbot… " + strings.Join(rows, "\n     ") + "\x1b[0m\x1b[?7h\n"
		p.rows = len(rows)
	}
	_, err := io.WriteString(p.editor, lines)
	return err
}

// wrapped counts two columns for each character from the scripts that may be that wide.
func wrapped(words string, columns int) (rows []string) {
	const firstWide = 0x1100
	for line := range strings.SplitSeq(words, "\n") {
		start, used := 0, 0
		for i, r := range line {
			if used >= columns-1 && i > start {
				rows = append(rows, line[start:i])
				start, used = i, 0
			}
			used++
			if r >= firstWide {
				used++
			}
		}
		rows = append(rows, line[start:])
	}
	return rows
}
