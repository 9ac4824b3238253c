package chatwoot

import "testing"

func TestWithoutLiquid(t *testing.T) {
	for text, want := range map[string]string{
		"a {set} and `code`":   "a {set} and `code`",
		"{{contact.email}}":    "{% raw %}{{contact.email}}{% endraw %}",
		"`{{a}}` b":            "`{{a}}` b",
		"{`a`":                 "{% raw %}{{% endraw %}`a`",
		"` {{a}}":              "{% raw %}` {{a}}{% endraw %}",
		"`{%- endraw %}{{a}}`": "`{{% endraw %}{% raw %}%- endraw %}{{a}}`",
	} {
		if got := withoutLiquid(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
