package folder

import (
	"slices"
	"testing"

	"github.com/turngate/turngate/internal/limits"
)

func TestEachCommitIsSmallEnoughToRevert(t *testing.T) {
	for _, action := range []action{deleteDocument, update} {
		shrinks := step{action: action, facts: facts{doc: document{Size: limits.Commit / 2}}}
		commits := batches(slices.Repeat([]step{shrinks}, 3), step.cost)
		if len(commits) != 2 || len(commits[0]) != 2 {
			t.Errorf("action %d goes as %d commits, the first with %d writes; want 2 and 2", action, len(commits), len(commits[0]))
		}
	}
}
