package pipeline_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

func TestWhatFormat2KeptInTheCountersOutlastsAWipe(t *testing.T) {
	t.Parallel()
	ctx, config := t.Context(), pipeline.Config{NATSURL: testkit.Server(t), Quiet: atOnce}
	js := testkit.Connect(t, config.NATSURL)
	log := journal.Log{JetStream: js, Namespace: names.Default}
	runOnce := func() { testkit.OK(t, pipelinetest.Start(t, config).Close()) }
	status := func() admin.Status { return must(must(admin.New(js, "")).Status(ctx)) }
	runOnce()
	counters := must(js.KeyValue(ctx, "turngate_counters"))
	const report = `{"format":2,"losses":[{"stream":"TURNGATE_DOCS","entries":91,"cause":"damage","noticed":%[1]q}],"versions":300,"repaired":%[1]q}`
	must(counters.PutString(ctx, "storage.losses", fmt.Sprintf(report, time.Now().Format(time.RFC3339))))
	must(counters.PutString(ctx, "window.learned", `{"format":1,"messages":1000,"threshold":3}`))
	runOnce()

	testkit.OK(t, js.DeleteKeyValue(ctx, "turngate_counters"))
	testkit.OK(t, js.DeleteStream(ctx, "TURNGATE_DOCS"))
	runOnce()
	sweep(t, js, time.Now())
	if s := status(); len(s.Losses) != 1 || s.Losses[0].Entries != 91 || s.Conversations != 0 {
		t.Errorf("the status is %+v, want one loss and no conversation", s)
	}
	if versions := must(stream.State(ctx, js, "TURNGATE_DOCS")).LastSeq; versions < 300 {
		t.Errorf("new versions follow %d, which is below the floor", versions)
	}
	if learner := must(log.Learned(ctx)); learner.Messages != 1000 {
		t.Errorf("the learner is %+v", learner)
	}

	// This is how an operator dismisses the report, and has the window learned afresh.
	testkit.OK(t, counters.Delete(ctx, "storage.losses"))
	testkit.OK(t, counters.Delete(ctx, "window.learned"))
	runOnce()
	testkit.OK(t, must(js.Stream(ctx, "KV_turngate_counters")).Purge(ctx))
	if s, learner := status(), must(log.Learned(ctx)); len(s.Losses) > 0 || learner.Messages != 0 {
		t.Errorf("the status is %+v, and the learner %+v; want both cleared", s, learner)
	}
	if kept := must(stream.State(ctx, js, "TURNGATE_CHAT")).Msgs; kept != 2 {
		t.Errorf("the two notes take %d entries", kept)
	}
}

func TestEventsThatWaitOutlastTheirConsumerUnlessTheyWereStoppedForGood(t *testing.T) {
	t.Parallel()
	o, ctx := startObserver(t, nil), t.Context()
	unobserved := pipeline.Config{NATSURL: testkit.Server(t)}
	js := testkit.Connect(t, unobserved.NATSURL)
	send := func(text string) {
		must(must(ingest.NewProducer(js, "")).Send(ctx, "ann", ingest.Message{Text: text, Context: true}))
	}
	testkit.OK(t, pipelinetest.Start(t, unobserved).Close())
	send("before")
	testkit.OK(t, pipelinetest.Start(t, o.watching(unobserved)).Close())
	send("waiting")
	testkit.OK(t, js.DeleteConsumer(ctx, "TURNGATE_CHAT", "events"))
	bot := pipelinetest.Start(t, o.watching(unobserved))
	o.expect("ann", "message waiting")
	testkit.OK(t, bot.Close())

	testkit.OK(t, js.DeleteConsumer(ctx, "TURNGATE_CHAT", "events"))
	bot, log := startWithWarnings(t, unobserved)
	testkit.OK(t, bot.Close())
	if _, err := js.Consumer(ctx, "TURNGATE_CHAT", "events"); !errors.Is(err, jetstream.ErrConsumerNotFound) || !strings.Contains(log.String(), "dropping the events") {
		t.Errorf("looking for the consumer gave %v, and the log is %s", err, log)
	}
	send("unwanted")
	pipelinetest.Start(t, o.watching(unobserved))
	send("after")
	o.expect("ann", "message after")
}
