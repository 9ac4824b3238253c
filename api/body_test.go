package api_test

import (
	"strings"
	"testing"
	"unicode"

	"github.com/turngate/turngate/api"
)

func TestOnlyControlCharactersAndBrokenTextGoAsBase64(t *testing.T) {
	for r := range rune(0x800) {
		want := unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r)
		if got := api.BodyOf([]byte("a" + string(r))).Base64; got != want {
			t.Errorf("base64 is %v for %U", got, r)
		}
	}
	if !api.BodyOf([]byte("a\xc2")).Base64 {
		t.Error("half of a character went as text")
	}
}
