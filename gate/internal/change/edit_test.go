package change

import (
	"errors"
	"strings"
	"testing"
)

func TestApplyEdits(t *testing.T) {
	for name, c := range map[string]struct {
		content string
		edits   []Edit
		want    string
		err     error
	}{
		"in order":          {"a b", []Edit{{Old: "a", New: "c"}, {Old: "c b", New: "d"}}, "d", nil},
		"LF in CRLF":        {"\uFEFFa\r\nb\r\nc", []Edit{{Old: "a\nb", New: "x\ny\r\nz"}}, "\uFEFFx\r\ny\r\nz\r\nc", nil},
		"missing":           {"a b", []Edit{{Old: "a", New: "c"}, {Old: "a", New: "d"}}, "", ErrAnchor},
		"twice":             {"a a", []Edit{{Old: "a", New: "c"}}, "", ErrAnchor},
		"overlaps self":     {"aaa", []Edit{{Old: "aa", New: "c"}}, "", ErrAnchor},
		"CRLF in LF":        {"a\nb\n", []Edit{{Old: "a\r\nb", New: "x\r\ny"}}, "x\ny\n", nil},
		"a part with CRLF":  {"a\r\nb\nc", []Edit{{Old: "a\nb", New: "x\ny"}}, "x\r\ny\nc", nil},
		"NFC in NFD":        {"ne\u0301e.", []Edit{{Old: "n\u00e9e", New: "n\u00e9"}}, "ne\u0301.", nil},
		"NFD and CRLF":      {"\u00e9\nb", []Edit{{Old: "e\u0301\r\nb", New: "x\r\ny"}}, "x\ny", nil},
		"exact comes first": {"\u00e9 e\u0301", []Edit{{Old: "e\u0301", New: "x"}}, "\u00e9 x", nil},
		"half of a letter":  {"e\u0302\u0301", []Edit{{Old: "\u00ea", New: "x"}}, "", ErrAnchor},
		"binary":            {"a\xff", []Edit{{Old: "a", New: "c"}}, "", ErrInapplicable},
	} {
		if got, err := ApplyEdits(c.content, c.edits); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestARefusedEditNamesAnInvisibleDifference(t *testing.T) {
	for _, c := range []struct{ content, old, want string }{
		{"a\r\nb\nc", "a\nb\nc", "only in line endings"},
		{"a\rb", "a\nb", "only in line endings"},
		{"\u00e9e\u0301", "\u00e9\u00e9", "only in Unicode"},
		{"\u00e9\re\u0301", "\u00e9\n\u00e9", "CR) and Unicode"},
		{"a\nb a\nb", "a\r\nb", "more than once, with other line endings"},
		{"a", "b", "is not in the document"},
	} {
		if _, err := ApplyEdits(c.content, []Edit{{Old: c.old}}); !errors.Is(err, ErrAnchor) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q in %q: got %v", c.old, c.content, err)
		}
	}
}
