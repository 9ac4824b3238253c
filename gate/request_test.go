package gate

import (
	"errors"
	"testing"

	"github.com/turngate/turngate/internal/ballot"
)

func TestOnlyReplaceAllChangesAnEditsDigests(t *testing.T) {
	var b ballot.Ballot
	for _, all := range []bool{false, true} {
		request := Write{Operation: OpEdit, Path: "a", Edits: []Edit{{Old: "x", New: "y", ReplaceAll: all}}}
		w, _ := request.parse()
		if released := digest("edit", "", "0", "x\x00y\x00"); (w.digest() != released) != all {
			t.Errorf("replace_all is %v, and the write's digest %s", all, w.digest())
		}
		released := digest("", "-6795364578871345152", "edit", "a", "", "", `[{"x" "y"}] 0`)
		if got := (Commit{Writes: []Write{request}}).digestFor(b); (got != released) != all {
			t.Errorf("replace_all is %v, and the turn's digest %s", all, got)
		}
	}
}

func TestAWriteRefusesAnotherOperationsArgument(t *testing.T) {
	for _, w := range []Write{{Operation: OpPut, Edits: []Edit{{Old: "a"}}}, {Operation: OpDelete, To: "b"}, {Operation: OpMove, Content: []byte("a")}} {
		if _, err := w.parse(); !errors.Is(err, ErrInvalid) {
			t.Errorf("%+v: got %v", w, err)
		}
	}
}
