package admin

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/turngate/turngate/internal/journal"
)

// nationalDigits is the fewest digits before which zeros are taken for a dialling prefix.
const nationalDigits = 6

var (
	phoneNumber = regexp.MustCompile(`^[+(]*[0-9][0-9()./-]*$`)
	phoneMarks  = strings.NewReplacer("(0)", "", "+", "", "(", "", ")", "", ".", "", "/", "", "-", "")
)

// pattern is the text of a search, made ready to compare. The zero value matches everything.
type pattern struct {
	whole  string
	words  []string
	digits string // set if the text looks like a phone number
}

func patternOf(search string) pattern {
	p := pattern{whole: folded(search)}
	for word := range strings.FieldsSeq(search) {
		p.words = append(p.words, folded(word))
	}
	if phoneNumber.MatchString(p.whole) {
		p.digits = phoneMarks.Replace(p.whole)
	}
	if bare := strings.TrimLeft(p.digits, "0"); len(bare) >= nationalDigits {
		p.digits = bare
	}
	return p
}

// matchesID reports whether the text is a part of an id.
func (p pattern) matchesID(id string) bool {
	if p.whole == "" {
		return true
	}
	id = folded(id)
	return strings.Contains(id, p.whole) || p.isNumberIn(id)
}

// matchesName reports whether each word of the text is a part of a name, in any order.
func (p pattern) matchesName(name string) bool {
	name = folded(name)
	if p.digits != "" {
		return p.isNumberIn(name)
	}
	return !slices.ContainsFunc(p.words, func(word string) bool { return !strings.Contains(name, word) })
}

// nameAmong returns the latest name that matches, which in a group may not be the latest of all, or else that one.
func (p pattern) nameAmong(writers journal.Writers) string {
	all := writers.All()
	if i := slices.IndexFunc(all, p.matchesName); i >= 0 {
		return all[i]
	}
	return writers.Latest()
}

func (p pattern) isNumberIn(s string) bool {
	return p.digits != "" && strings.Contains(phoneMarks.Replace(s), p.digits)
}

// folded leaves out of a text what people do not type alike: its case, accents and spaces, and the script of its digits.
func folded(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII }) {
		return strings.Map(plainRune, strings.ToLower(s))
	}
	return strings.Map(plainRune, cases.Fold().String(norm.NFKD.String(s)))
}

// plainRune returns the usual form of a character, or -1 to drop it.
func plainRune(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return -1
	case r <= unicode.MaxASCII:
		return r
	case unicode.In(r, unicode.Inherited, unicode.Cf): // These are accents, and marks that do not show.
		return -1
	case unicode.Is(unicode.Pd, r):
		return '-'
	case unicode.IsDigit(r):
		return '0' + digitValue(r)
	case r == 'ı': // Its capital is I, which folds to i.
		return 'i'
	case r == '’':
		return '\''
	}
	return r
}

// digitValue relies on Unicode's rule that each script's digits run from 0 to 9 without a gap.
func digitValue(digit rune) rune {
	first := digit
	for unicode.IsDigit(first - 1) {
		first--
	}
	return (digit - first) % 10
}
