package ops

import (
	"testing"

	"github.com/turngate/turngate/api"
)

func TestAFieldOfAnotherOperationIsRefusedIfItWouldMatter(t *testing.T) {
	for _, c := range []struct {
		op      api.Spec
		body    string
		refused bool
	}{
		{api.Purge.Spec, `{"version": 3}`, true},
		{api.Create.Spec, `{"version": 3}`, true},
		{api.Move.Spec, `{"base": 3}`, true},
		{api.Break.Spec, `{"reservation": "x"}`, true},
		{api.Put.Spec, `{"if_none_match": "*"}`, true},
		{api.Put.Spec, `{"edits": [{}]}`, true},
		{api.Delete.Spec, `{"to": "b"}`, true},
		{api.Commit.Spec, `{"reservation": "x"}`, true},
		{api.Take.Spec, `{"prefix": "todo/", "glob": "*.md"}`, true},
		{api.Take.Spec, `{"prefix": "todo/", "contains": "easy"}`, true},
		{api.Commit.Spec, `{"writes": [{"depends_on": [{"path": "a"}]}]}`, true},
		{api.Create.Spec, `{"version": null, "edits": []}`, false},
		{api.Append.Spec, `{"merge": true, "comment": "x"}`, false},
	} {
		if err := CheckFields(c.op.Shape, []byte(c.body)); (err != nil) != c.refused {
			t.Errorf("%s %s: got %v", c.op.Name, c.body, err)
		}
	}
}
