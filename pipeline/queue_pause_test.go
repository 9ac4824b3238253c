package pipeline_test

import (
	"context"
	"errors"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

func TestTheQueueKnowsOfAPauseWhileAReplyIsRetried(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		down := responder.ReceiverFunc(func(context.Context, responder.Reply) error { return errors.New("down") })
		bot := start(t, pipeline.Config{Model: receptionist, Receiver: down})
		bot.write("ann", "a human")
		if !bot.expectQueue("ANN: a human")[0].Paused {
			t.Error("the handover's pause is not shown")
		}
		bot.post("ann", "resume", "").expect(t, 202, "seq")
		if bot.expectQueue("ANN: a human")[0].Paused {
			t.Error("the resume is not shown")
		}
	})
}
