package worker_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
)

func TestAHistoryIsCutInOneStepThroughARestart(t *testing.T) {
	for _, config := range []pipeline.Config{{HistoryLines: new(4)}, {HistoryBytes: new(8)}} {
		testkit.Bubble(t, func(t *testing.T) {
			config.DataDir = t.TempDir()
			b := startBot(t, config, withContext(1<<20, "ok"))
			var got []int
			for i := range 7 {
				if i == 4 {
					testkit.OK(t, b.Close())
					b = startBot(t, config, withContext(1<<20, "ok"))
				}
				b.turn("ann", fmt.Sprintf("%02d", i))
				got = append(got, len(b.lastAsked().History))
			}
			if want := []int{0, 2, 4, 6, 8, 4, 6}; !slices.Equal(got, want) {
				t.Errorf("the histories have %v lines, want %v", got, want)
			}
		})
	}
}

func TestASmallContextKeepsItsFirstLineToo(t *testing.T) {
	for lines, context := range map[int]int{40: 200, 24: 280} { // The second takes the budget, but not twice that.
		testkit.Bubble(t, func(t *testing.T) {
			const turns = 26
			b := startBot(t, pipeline.Config{HistoryLines: &lines}, withContext(context, "1234567"))
			cuts, first := 0, ""
			for i := range turns {
				b.turn("ann", fmt.Sprintf("%07d", i))
				if history := b.lastAsked().History; i > 0 {
					if i > 1 && history[0].ID != first {
						cuts++
					}
					first = history[0].ID
				}
			}
			b.expectCounts(turns, 0)
			if refusals := len(b.asked()) - turns; refusals != 1 || cuts > 7 {
				t.Errorf("with %d lines: %d refusals, and %d cuts", lines, refusals, cuts)
			}
		})
	}
}
