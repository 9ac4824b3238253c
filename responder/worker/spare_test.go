package worker_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

func TestAModelThatTakesOnlyTheConfiguredHistoryGetsAllOfThat(t *testing.T) {
	const lines, turns = 8, 7
	for _, refusal := range []error{responder.ErrTooLong, errRejected, errors.New("500")} {
		testkit.Bubble(t, func(t *testing.T) {
			b := startBot(t, pipeline.Config{HistoryLines: new(lines)}, func(_ context.Context, turn responder.Turn) (string, error) {
				if turn.Spare != (len(turn.History) > lines) {
					t.Errorf("with %d lines, spare is %v", len(turn.History), turn.Spare)
				}
				if turn.Spare {
					return "", refusal
				}
				return "ok", nil
			})
			for i := range turns {
				b.turn("ann", fmt.Sprint("question ", i))
				time.Sleep(10 * time.Second)
				if got := len(b.lastAsked().History); got != min(2*i, lines) {
					t.Errorf("after %v, turn %d has %d lines", refusal, i, got)
				}
			}
			b.expectCounts(turns, 0)
		})
	}
}

func TestAPromptThatNoOtherWillContinueIsNotCached(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		b := startBot(t, pipeline.Config{HistoryLines: new(4)}, func(_ context.Context, turn responder.Turn) (string, error) {
			if len(turn.History) == 6 {
				return "", errors.New("500")
			}
			return "ok", nil
		})
		for i := range 5 {
			b.turn("ann", fmt.Sprint("question ", i))
			time.Sleep(10 * time.Second)
			if got := b.lastAsked().Cacheable; got != (i != 0 && i != 3) {
				t.Errorf("in turn %d, cacheable is %v", i, got)
			}
		}
	})
}
