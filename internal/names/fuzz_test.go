package names

import (
	"regexp"
	"testing"
)

func FuzzNamesAreSafeAndReversible(f *testing.F) {
	for _, seed := range []string{"ann", "a.b/*/>", "=2E", "=2e", "é/ü x", "../a", "\xff"} {
		f.Add(seed)
	}
	token := regexp.MustCompile(`^[-_=A-Za-z0-9]+$`)
	subject := regexp.MustCompile(`^[-_=A-Za-z0-9]+(\.[-_=A-Za-z0-9]+)*$`)
	f.Fuzz(func(t *testing.T, text string) {
		if key, err := KeyOf(text); err == nil && (key.Conversation() != text || !token.MatchString(string(key))) {
			t.Errorf("%q has the key %q", text, key)
		}
		if key, err := ParseKey(text); err == nil {
			if again, _ := KeyOf(key.Conversation()); again != key {
				t.Errorf("%q and %q are one conversation", key, again)
			}
		}
		if path, err := PathOf(text); err == nil && (DocumentPath(Namespace(Default).Document(path)) != text || !subject.MatchString(string(path))) {
			t.Errorf("%q has the subject %q", text, path)
		}
	})
}
