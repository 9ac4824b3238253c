package gate

import (
	"slices"
	"testing"

	"github.com/turngate/turngate/internal/names"
)

func TestAScanOfRefusalsPassesNoPiecesIfTheyAreMany(t *testing.T) {
	ns := names.Namespace("t")
	counts := map[string]uint64{"t.refusal.a": 1, "t.refusal.b.c": 9, "t.refusal.b.d.e": 1, ns.Pieces("f.g"): 1}
	if got := refusalFilters(ns, counts); !slices.Equal(got, []string{"t.refusal.>"}) {
		t.Errorf("with one piece, got %v", got)
	}
	counts[ns.Upload("ann", "X")] = 37
	if got := slices.Sorted(slices.Values(refusalFilters(ns, counts))); !slices.Equal(got, []string{"t.refusal.*", "t.refusal.b.>"}) {
		t.Errorf("with an upload, got %v", got)
	}
}
