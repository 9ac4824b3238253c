package api_test

import (
	"strings"
	"testing"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/testkit"
)

func TestAWholeNumberMayHaveAnySpelling(t *testing.T) {
	c, err := api.ParseCommit([]byte(` {"Tokens": 1200.0, "depends_on": "[{\"path\": \"b\", \"version\": 0.0}]",
		"writes": [{"op": "patch", "path": "a", "version": 9.007199254740993e15, "patch": {"tokens": 1.0}}]}`))
	testkit.OK(t, err)
	if w := c.Writes[0]; *c.Tokens != 1200 || w.Base != 9007199254740993 || string(w.Content) != `{"tokens": 1.0}` || c.DependsOn[0].Path != "b" {
		t.Errorf("got %+v", c)
	}
}

func TestABadRequestSaysWhere(t *testing.T) {
	for body, want := range map[string]string{
		`{"tokens": 1200.5}`:                   `"tokens" has a JSON number 1200.5`,
		`{"tokens": 1e-400}`:                   `"tokens" has a JSON number`,
		"\n{\n  \"tokens\": 1,\n}":             "line 4, column 1",
		`{"writes": "[{\"op\": \"delete\"},"}`: "line 1, column 18 of that string",
	} {
		if _, err := api.Decode[api.CommitRequest]([]byte(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", body, err, want)
		}
	}
}
