package text

import "testing"

func TestText(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Clip("short", 5), "short"},
		{Clip("ééééé", 8), "éé…"},
		{Printable("a\x1b[2Jb\r\nc\u009bd\re\t"), "a\uFFFD[2Jb\nc\uFFFDd\uFFFDe\t"},
		{Line(" one\r\n two\x07 ", 20), "one two\uFFFD"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
