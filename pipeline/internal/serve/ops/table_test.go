package ops

import (
	"slices"
	"testing"

	"github.com/turngate/turngate/api"
)

func TestEachOperationIsCarriedOut(t *testing.T) {
	for _, spec := range api.All {
		if !slices.ContainsFunc(operations, func(o operation) bool { return o.Group == spec.Group && o.Name == spec.Name }) {
			t.Errorf("nothing carries out %s.%s", spec.Group, spec.Name)
		}
	}
}
