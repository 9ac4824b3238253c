package whatsapp

import (
	"testing"

	"github.com/turngate/turngate/chat"
)

func TestAParameterLosesOnlyTheSpaceThatMetaRefuses(t *testing.T) {
	for given, want := range map[string]string{
		"1 High St\r\n\r\n  Leeds": "1 High St Leeds", "a\tb": "a b", "a     b": "a b", "a    b": "a    b", "a   \n   \u2028b": "a b",
	} {
		if got := templateOf(chat.Template{Parameters: []string{given}}).Components[0].Parameters[0]["text"]; got != want {
			t.Errorf("%q: got %q, want %q", given, got, want)
		}
	}
}
