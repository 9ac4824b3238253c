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

// Edit replaces the one place where Old stands, or with ReplaceAll every place.
type Edit struct {
	Old, New   string
	ReplaceAll bool
}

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
	return applyEdits(content, edits, Edit.whyUnplaced)
}

// EditsFit reports whether [ApplyEdits] would succeed, without the cost of finding out why not.
func EditsFit(content string, edits []Edit) bool {
	_, err := applyEdits(content, edits, func(Edit, string) error { return ErrAnchor })
	return err == nil
}

func applyEdits(content string, edits []Edit, explain func(e Edit, content string) error) (_ string, err error) {
	if !text.Valid(content) {
		return "", fmt.Errorf("%w: the document is binary, and only UTF-8 text can be edited", ErrInapplicable)
	}
	crlf := lineEnding(content) == "\r\n"
	for i, edit := range edits {
		if crlf { // Models write LF, whatever they have read.
			edit = edit.converted(withCRLF)
		}
		switch found := edit.spellingsIn(content); {
		case len(found) > 0 && edit.ReplaceAll:
			if content, err = replaceAll(content, found); err != nil {
				return "", err
			}
		case len(found) == 1 && standsOnce(content, found[0].Old):
			at := indexOf(content, found[0].Old)
			content = content[:at] + found[0].New + content[at+len(found[0].Old):]
		default:
			return "", fmt.Errorf("%w: the old text of edit %d %w", ErrAnchor, i+1, explain(edit, content))
		}
	}
	return content, nil
}

func (e Edit) converted(convert func(string) string) Edit {
	e.Old, e.New = convert(e.Old), convert(e.New)
	return e
}

// spellingsIn returns the edit in each spelling whose old text stands in content. For a single place, its own spelling comes first.
func (e Edit) spellingsIn(content string) []Edit {
	exact := indexOf(content, e.Old) >= 0
	if exact && !e.ReplaceAll {
		return []Edit{e}
	}
	stands := func(other Edit) bool { return exact && other == e || standsWhole(content, other.Old) }
	return slices.DeleteFunc(e.spellings(), func(other Edit) bool { return !stands(other) })
}

func (e Edit) whyUnplaced(content string) error {
	switch found := e.spellingsIn(content); {
	case len(found) == 0:
		return whyMissing(content, e.Old)
	case found[0] == e:
		return whyAmbiguous(content, e.Old)
	}
	return errors.New("stands more than once, with other line endings or in another Unicode form")
}

// replaceAll replaces every place of each spelling, from left to right. It measures first, since a short edit can ask for gigabytes.
func replaceAll(content string, spellings []Edit) (string, error) {
	size := len(content)
	var pairs []string
	for _, e := range spellings {
		size += strings.Count(content, e.Old) * (len(e.New) - len(e.Old))
		pairs = append(pairs, e.Old, e.New)
	}
	if size > limits.Document {
		return "", fmt.Errorf("%w: it would have %d bytes, and a document may have %d", ErrTooLarge, size, limits.Document)
	}
	return strings.NewReplacer(pairs...).Replace(content), nil
}

// standsWhole reports whether old stands in content, and its last letter has no further accent there.
func standsWhole(content, old string) bool {
	at := indexOf(content, old)
	if at < 0 {
		return false
	}
	rest := content[at+len(old):]
	return rest == "" || norm.NFC.PropertiesString(rest).BoundaryBefore()
}

func standsOnce(content, old string) bool {
	return indexOf(content[indexOf(content, old)+1:], old) < 0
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
