package tokens

import "testing"

func TestEachScriptHasItsWeightWhereverATextIsCut(t *testing.T) {
	for text, want := range map[string]int{"": 0, "a table for two": 4, "столик на двоих": 6, "两个人的桌子": 5, "दो लोगों के लिए": 6, "🙂🙂": 4, `{"a":12}`: 5} {
		for cut := range len(text) + 1 {
			if got := (Of(text[:cut]) + Of(text[cut:])).Count(); got != want {
				t.Errorf("%q, cut at %d, has %d tokens, want %d", text, cut, got, want)
			}
		}
	}
}
