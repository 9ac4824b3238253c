package change

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

// Edit replaces the one place where Old stands.
type Edit struct{ Old, New string }

// CheckEdits finds what is wrong with edits whatever the document.
func CheckEdits(edits []Edit) error {
	if len(edits) == 0 || len(edits) > limits.Edits {
		return fmt.Errorf("%w: it has no edits, or too many; send from 1 to %d", ErrMalformed, limits.Edits)
	}
	for i, edit := range edits {
		if edit.Old == "" || !text.Valid(edit.Old) || !text.Valid(edit.New) {
			return fmt.Errorf("%w: edit %d has no old text, or is not text; quote what it replaces, as UTF-8", ErrMalformed, i+1)
		}
	}
	return nil
}

// ApplyEdits applies each edit to the result of the one before.
func ApplyEdits(content string, edits []Edit) (string, error) {
	if !text.Valid(content) {
		return "", fmt.Errorf("%w: the document is binary, and only UTF-8 text can be edited", ErrInapplicable)
	}
	crlf := lineEnding(content) == "\r\n"
	for i, edit := range edits {
		if crlf { // Models write LF, whatever they have read.
			edit = edit.converted(withCRLF)
		}
		edit, err := edit.fitted(content)
		if err != nil {
			return "", fmt.Errorf("%w: the old text of edit %d %w", ErrAnchor, i+1, err)
		}
		content = strings.Replace(content, edit.Old, edit.New, 1)
	}
	return content, nil
}

func (e Edit) converted(convert func(string) string) Edit {
	return Edit{Old: convert(e.Old), New: convert(e.New)}
}

// fitted returns the edit in the spelling whose old text stands once in content. The edit's own spelling comes first.
func (e Edit) fitted(content string) (Edit, error) {
	found := []Edit{e}
	if !strings.Contains(content, e.Old) {
		found = slices.DeleteFunc(e.spellings(), func(other Edit) bool { return !standsWhole(content, other.Old) })
	}
	switch {
	case len(found) == 0:
		return e, whyMissing(content, e.Old)
	case len(found) == 1 && standsOnce(content, found[0].Old):
		return found[0], nil
	case found[0] == e:
		return e, errors.New("stands more than once")
	}
	return e, errors.New("stands more than once, with other line endings or in another Unicode form")
}

// standsWhole reports whether old stands in content, and its last letter has no further accent there.
func standsWhole(content, old string) bool {
	_, rest, found := strings.Cut(content, old)
	return found && (rest == "" || norm.NFC.PropertiesString(rest).BoundaryBefore())
}

func standsOnce(content, old string) bool {
	return !strings.Contains(content[strings.Index(content, old)+1:], old)
}

// spellings returns the edit with each line ending and in each Unicode form, since its author cannot see which a document has.
func (e Edit) spellings() (all []Edit) {
	for _, ended := range []Edit{e, e.converted(withLF), e.converted(withCRLF)} {
		for _, spelled := range []Edit{ended, ended.converted(norm.NFC.String), ended.converted(norm.NFD.String)} {
			if !slices.ContainsFunc(all, func(known Edit) bool { return known.Old == spelled.Old }) {
				all = append(all, spelled)
			}
		}
	}
	return all
}

func whyMissing(content, old string) error {
	if difference := invisibleDifference(content, old); difference != "" {
		return fmt.Errorf("differs from the document only in %s; quote a shorter part, or copy its bytes", difference)
	}
	return errors.New("is not in the document")
}

// invisibleDifference names what alone keeps old from standing in content, or returns "".
func invisibleDifference(content, old string) string {
	const endings, form = "line endings (CRLF, LF or CR)", "Unicode normalization form (NFC or NFD)"
	anyEnding := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace
	if strings.Contains(anyEnding(content), anyEnding(old)) {
		return endings
	}
	content, old = norm.NFC.String(content), norm.NFC.String(old)
	switch {
	case strings.Contains(content, old):
		return form
	case strings.Contains(anyEnding(content), anyEnding(old)):
		return endings + " and " + form
	}
	return ""
}
