package markup

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

var narrow = Dialect{Limit: 20, Escaping: map[rune]string{'&': "&amp;"}}

func TestSplitPrefersNaturalBreaks(t *testing.T) {
	for text, want := range map[string][]string{
		"short":                           {"short"},
		"one two three\n\nfour\nfive six": {"one two three", "four\nfive six"},
		"one two three\r\n\r\nfour five":  {"one two three", "four five"},
		"It is ready. Come at eight":      {"It is ready.", "Come at eight"},
		"if ready { go() }\n    indented": {"if ready { go() }", "    indented"},
		"今日はとても良い天気ですね。散歩に行きましょうか": {"今日はとても良い天気ですね。", "散歩に行きましょうか"},
		"0123456789012345678e\u0301":       {"0123456789012345678", "e\u0301"},
		"01234567890123456👩\u200d🍳":        {"01234567890123456", "👩\u200d🍳"},
		"&&&&&":                            {"&&&&", "&"},
		"a" + strings.Repeat(" ", 50) + "": {"a"},
	} {
		if got := narrow.split(text); !slices.Equal(got, want) {
			t.Errorf("%q split into %q, want %q", text, got, want)
		}
	}
}

func FuzzSplitLosesOnlySpace(f *testing.F) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("ab &.\n\r😀\u200d\u0301。")
	for range 300 {
		text := make([]rune, random.IntN(200))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		f.Add(string(text))
	}
	squeezed := func(s string) string { return strings.Join(strings.Fields(s), "") }
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?")
		pieces := narrow.split(text)
		for _, piece := range pieces {
			if squeezed(piece) == "" || !utf8.ValidString(piece) || len(utf16.Encode([]rune(narrow.escape(piece)))) > narrow.limit() {
				t.Errorf("%q has the piece %q", text, piece)
			}
		}
		if squeezed(strings.Join(pieces, "")) != squeezed(text) {
			t.Errorf("%q split into %q", text, pieces)
		}
	})
}
