package gate_test

import (
	"errors"
	"testing"

	"github.com/turngate/turngate/gate"
)

func TestNoRefusalSaysNothingAndIsOfNoKind(t *testing.T) {
	for _, none := range []error{gate.Refusals(nil), gate.Refusals{}, (*gate.Refusal)(nil)} {
		if said := none.Error(); said != "" {
			t.Errorf("%#v says %q", none, said)
		}
		if errors.Is(none, gate.ErrConflict) {
			t.Errorf("%#v is a conflict", none)
		}
	}
}
