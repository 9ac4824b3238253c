package change

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/turngate/turngate/internal/limits"
)

const byteOrderMark = "\uFEFF"

// IsText reports whether content is UTF-8 without NUL bytes.
func IsText(content string) bool {
	return utf8.ValidString(content) && !strings.Contains(content, "\x00")
}

// lineEnding returns CRLF if every line ends in it, and otherwise LF.
func lineEnding(text string) string {
	if lines := strings.Count(text, "\n"); lines > 0 && lines == strings.Count(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

func withCRLF(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", "\r\n")
}

// AppendLines adds text as whole lines, which end as the document's do.
func AppendLines(content, text string) string {
	if text = strings.TrimSuffix(text, "\n") + "\n"; split(content, "\n").unclosed {
		text = "\n" + text
	}
	if lineEnding(content) == "\r\n" {
		text = withCRLF(text)
	}
	return content + text
}

// Edit replaces the one place where Old stands.
type Edit struct{ Old, New string }

// CheckEdits finds what is wrong with edits whatever the document.
func CheckEdits(edits []Edit) error {
	if len(edits) == 0 || len(edits) > limits.Edits {
		return fmt.Errorf("%w: it has no edits, or too many; send from 1 to %d", ErrMalformed, limits.Edits)
	}
	for i, edit := range edits {
		if edit.Old == "" || !IsText(edit.Old) || !IsText(edit.New) {
			return fmt.Errorf("%w: edit %d has no old text, or is not text; quote what it replaces, as UTF-8", ErrMalformed, i+1)
		}
	}
	return nil
}

// ApplyEdits applies each edit to the result of the one before.
func ApplyEdits(content string, edits []Edit) (string, error) {
	if !IsText(content) {
		return "", fmt.Errorf("%w: the document is binary, and only UTF-8 text can be edited", ErrInapplicable)
	}
	crlf := lineEnding(content) == "\r\n"
	for i, edit := range edits {
		if crlf { // Models write LF, whatever they have read.
			edit = Edit{Old: withCRLF(edit.Old), New: withCRLF(edit.New)}
		}
		at := strings.Index(content, edit.Old)
		switch {
		case at < 0:
			return "", fmt.Errorf("%w: the old text of edit %d is not in the document", ErrAnchor, i+1)
		case strings.Contains(content[at+1:], edit.Old):
			return "", fmt.Errorf("%w: the old text of edit %d stands more than once", ErrAnchor, i+1)
		}
		content = content[:at] + edit.New + content[at+len(edit.Old):]
	}
	return content, nil
}

// Diff returns a unified diff of at most about limit bytes, and whether it was cut short.
func Diff(fromName, toName, from, to string, limit int) (diff string, cut bool) {
	switch {
	case from == to:
		return "", false
	case !IsText(from) || !IsText(to):
		return fmt.Sprintf("Binary contents differ: %s has %d bytes, and %s has %d.\n", fromName, len(from), toName, len(to)), false
	}
	diff = udiff.Unified(fromName, toName, from, to)
	if len(diff) <= limit {
		return diff, false
	}
	return strings.ToValidUTF8(diff[:limit], "") + fmt.Sprintf("\n[cut: %d more bytes]\n", len(diff)-limit), true
}
