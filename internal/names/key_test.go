package names

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestKeyOf(t *testing.T) {
	for id, want := range map[string]Key{
		"ann": "ann", "A-b_9": "A-b_9", "a.b": "a=2Eb", "=": "=3D", "* >": "=2A=20=3E", "é": "=C3=A9", "a\r\n": "a=0D=0A",
	} {
		if got, err := KeyOf(id); got != want || err != nil {
			t.Errorf("KeyOf(%q) = %q, %v; want %q", id, got, err, want)
		}
	}
	for id, cause := range map[string]string{"": "empty", "\xff": "UTF-8", strings.Repeat("a", 257): "257 bytes"} {
		if _, err := KeyOf(id); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("KeyOf(%q) = %v; want an error about %s", id, err, cause)
		}
	}
}

func TestKeysAreSafeAndReversible(t *testing.T) {
	alphabet, safe := []rune("aZ09-_=.*> /\\\t\n\x00%é漢🙂3DA"), regexp.MustCompile(`^[-_=a-zA-Z0-9]+$`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		id := make([]rune, 1+random.IntN(12))
		for i := range id {
			id[i] = alphabet[random.IntN(len(alphabet))]
		}
		key, err := KeyOf(string(id))
		if err != nil || !safe.MatchString(string(key)) || key.Conversation() != string(id) {
			t.Fatalf("%q became %q (%v), and then %q", string(id), key, err, key.Conversation())
		}
		if parsed, err := ParseKey(string(key)); parsed != key || err != nil {
			t.Fatalf("ParseKey(%q) = %q, %v", key, parsed, err)
		}
	}
}

func TestParseKeyNamesTheRightSpelling(t *testing.T) {
	for wrong, right := range map[string]string{"ann@x.com": "ann=40x=2Ecom", "=61nn": "ann", "a=2e": "a=2E", "a=": "a=3D", "a=2": "a=3D2"} {
		if _, err := ParseKey(wrong); err == nil || !strings.HasSuffix(err.Error(), " "+right) {
			t.Errorf("ParseKey(%q) = %v; want it to name %s", wrong, err, right)
		}
	}
}
