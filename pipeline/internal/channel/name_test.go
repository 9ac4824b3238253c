package channel

import (
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/testkit"
)

func TestAPrivateChatKeepsItsNameApartFromWhatAModelSees(t *testing.T) {
	m := Policy{}.message(Traits{Name: "x"}, Event{Message: "1", User: "7", Author: "Ольга\nK", Text: "hi"}, Address{})
	stored, err := journal.Log{}.Encode("ann", m, "")
	testkit.OK(t, err)
	body, err := journal.Decode("ann", 1, stored.Header, stored.Data)
	testkit.OK(t, err)
	if read, _ := body.(journal.Message); read.Writer() != "Ольга K" || strings.Contains(string(stored.Data), "Ольга") {
		t.Errorf("the writer is %q, and the body %s", read.Writer(), stored.Data)
	}
}
