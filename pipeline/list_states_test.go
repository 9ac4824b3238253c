package pipeline_test

import (
	"context"
	"slices"
	"testing"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

func listedAs(ctx context.Context, desk *admin.Admin, state string) (ids []string) {
	for _, row := range must(desk.Search(ctx, admin.Filter{State: state}, admin.Page{})).Conversations {
		ids = append(ids, row.ID)
	}
	return ids
}

func (b *testBot) awaitListed(state, id string) {
	b.t.Helper()
	testkit.Eventually(b.t, id+" to be "+state, func() bool { return slices.Contains(listedAs(b.t.Context(), b.Admin(), state), id) })
}

func TestAListGoesByTheLogWhileTheCountersAreBehind(t *testing.T) {
	t.Parallel()
	ctx, config := t.Context(), saying("noted")
	config.NATSURL = testkit.Server(t)
	bot := start(t, config)
	for _, id := range []string{"paused", "resumed", "writing", "quiet"} {
		bot.Say(id, "hello")
		bot.Reply(id)
	}
	must(bot.Producer().Pause(ctx, "resumed", 0))
	settled(t, bot.js)
	testkit.OK(t, bot.Close()) // No counter changes from here on.

	desk, producer := must(admin.New(bot.js, "")), must(ingest.NewProducer(bot.js, ""))
	must(producer.Pause(ctx, "paused", 0))
	must(producer.Resume(ctx, "resumed"))
	must(producer.Send(ctx, "writing", ingest.Message{Text: "again"}))
	for state, want := range map[string][]string{"paused": {"paused"}, "pending": {"writing"}, "idle": {"resumed", "quiet"}} {
		if got := listedAs(ctx, desk, state); !slices.Equal(got, want) {
			t.Errorf("%s lists %q, and not %q", state, got, want)
		}
	}
	for _, row := range must(desk.Conversations(ctx, admin.Page{})).Conversations {
		if row.Paused != (row.ID == "paused") || (row.Pending > 0) != (row.ID == "writing") {
			t.Errorf("a row is %+v", row)
		}
	}
}

func TestAHandoverIsListedAsPausedWhileItsReplyWaits(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		receiver := &flaky{}
		receiver.down.Store(true)
		bot := start(t, pipeline.Config{Receiver: receiver, Model: responder.ModelFunc(func(context.Context, responder.Turn) (responder.Answer, error) {
			return responder.Answer{Text: "One moment.", Effects: &responder.Effects{Pause: &responder.Pause{}}}, nil
		})})
		bot.Say("ann", "a human, please")
		bot.awaitListed("retrying", "ann")
		if got := listedAs(t.Context(), bot.Admin(), "paused"); len(got) != 1 {
			t.Errorf("after the handover, paused lists %q", got)
		}
		must(bot.Producer().Resume(t.Context(), "ann"))
		if got := listedAs(t.Context(), bot.Admin(), "paused"); len(got) != 0 {
			t.Errorf("after the resume, paused lists %q", got)
		}
	})
}
