package bench

import (
	"context"
	"testing"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/responder"
)

func TestASecondReplyFailsTheRunAndARepeatDoesNot(t *testing.T) {
	for second, doubled := range map[uint64]int{3: 0, 6: 1} {
		run := New(Load{Conversations: 1, Turns: 1, Burst: 1, Producers: 1})
		result, err := run.Play(t.Context(), []Sender{func(ctx context.Context, _ string, m ingest.Message) (ingest.Ack, error) {
			_ = run.Receive(ctx, responder.Reply{ID: "r", Seq: 3, Answers: []string{m.ID}})
			return ingest.Ack{}, run.Receive(ctx, responder.Reply{ID: "r", Seq: second, Answers: []string{m.ID}})
		}})
		if result.Doubled != doubled || (err != nil) != (doubled > 0) || result.Unanswered != 0 {
			t.Errorf("%d: got %+v, %v", second, result, err)
		}
	}
}
