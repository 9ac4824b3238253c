package markup

import (
	"cmp"
	"testing"
)

func TestMarkdownIsKeptButForImages(t *testing.T) {
	for markdown, want := range map[string]string{
		"2 * 3 < 7":                            "2 * 3 < 7",
		"**a** `vec![1](2)`":                   "**a** `vec![1](2)`",
		"see ![map](https://example.com/m)":    "see [map](https://example.com/m)",
		"> Look!![map](https://example.com/m)": "> Look! [map](https://example.com/m)",
		"| a |\n|---|\n| ![b](c) |":            "| a |\n|---|\n| [b](c) |",
		"![a][b]\n\n[b]: c":                    "[a][b]\n\n[b]: c",
	} {
		if got := Markdown(100).Render(markdown); len(got) != 1 || cmp.Or(got[0].Rich, got[0].Plain) != want {
			t.Errorf("%q became %+v, want %q", markdown, got, want)
		}
	}
}
