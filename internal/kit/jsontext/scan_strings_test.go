package jsontext_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/kit/jsontext"
)

func TestStringsEndAtTheirOwnQuotes(t *testing.T) {
	want := []string{`""`, `"\\"`, `"\","`, `"\\\",["`, `"a\\\\"`, `"\"\""`}
	list := []byte("[" + strings.Join(want, ",") + "]")
	var got []string
	for item := range jsontext.Items(list) {
		got = append(got, string(item))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if values := len(want) + 1; jsontext.HasMoreThan(list, values) || !jsontext.HasMoreThan(list, values-1) {
		t.Errorf("the list does not count as %d values", values)
	}
}
