package pipeline_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

// fault is a worker that something has been done to, and what its /readyz and its log must come to say.
type fault struct {
	bot   *pipelinetest.Bot
	log   *warnings
	cause string
	mend  func() // nil if that takes a restart
}

// The faults are made together, because each takes a survey to be noticed.
func TestNotReadyWhileNoMessageCouldBeAnswered(t *testing.T) {
	t.Parallel()
	faults := []fault{
		failWrites(t, "TURNGATE_REPLIES", "turngate.reply.a"),
		failWrites(t, "KV_turngate_counters", "$KV.turngate_counters.a"),
		withdrawPermission(t), refusePulls(t), pauseConsumer(t), filterLeafLink(t),
	}
	for _, f := range faults {
		awaitReadyz(t, f.bot, 503, f.cause)
		f.log.await(t, f.cause)
		if f.mend != nil {
			f.mend()
		}
	}
	for _, f := range faults {
		if f.mend != nil {
			expectAnswers(t, f.bot, "ann")
			awaitReadyz(t, f.bot, 200, "ok")
		}
	}
}

// failWrites puts a folder in the place of one of a stream's next blocks, and writes until the stream gets there.
func failWrites(t *testing.T, stream, subject string) fault {
	node := configured(t, "", "")
	bot, log := startWithWarnings(t, pipeline.Config{NATSURL: node.ClientURL()})
	testkit.OK(t, os.Mkdir(filepath.Join(node.StoreDir(), "$G", "streams", stream, "msgs", "3.blk"), 0o700))
	conn, data := testkit.Connect(t, node.ClientURL()).Conn(), make([]byte, 1_000_000)
	for range 20 {
		testkit.OK(t, conn.Publish(subject, data))
	}
	return fault{bot: bot, log: log, cause: stream + " refuses writes"}
}

func withdrawPermission(t *testing.T) fault {
	path := configFile(t, "", documentedUsers(t))
	node := testkit.Node(t, optionsIn(path))
	bot, log := startWithWarnings(t, pipeline.Config{NATSURL: urlFor("worker", node), Quiet: atOnce})
	whole := string(must(os.ReadFile(path)))
	reload := func(config string) {
		testkit.OK(t, os.WriteFile(path, []byte(config), 0o600))
		testkit.OK(t, node.ReloadOptions(optionsIn(path)))
	}
	reload(strings.Replace(whole, `"$KV.turngate_leases.>",`, "", 1))
	return fault{bot: bot, log: log, cause: "may not publish on subjects like $KV.turngate_leases.", mend: func() { reload(whole) }}
}

// refusePulls is mended to limits that are still tighter than what a worker would ask for.
func refusePulls(t *testing.T) fault {
	bot, log := startWithWarnings(t, pipeline.Config{Quiet: atOnce, LeaseTTL: 3 * time.Second})
	js := testkit.Connect(t, bot.NATSURL())
	limitPulls := func(expiry time.Duration) {
		config := must(js.Consumer(t.Context(), "TURNGATE_CHAT", "responder")).CachedInfo().Config
		config.MaxRequestExpires, config.MaxRequestBatch = expiry, 5
		must(js.UpdateConsumer(t.Context(), "TURNGATE_CHAT", config))
	}
	limitPulls(time.Millisecond)
	return fault{bot: bot, log: log, cause: "Exceeded MaxRequest", mend: func() { limitPulls(time.Second) }}
}

func pauseConsumer(t *testing.T) fault {
	bot, log := startWithWarnings(t, pipeline.Config{Quiet: atOnce})
	js := testkit.Connect(t, bot.NATSURL())
	must(js.PauseConsumer(t.Context(), "TURNGATE_CHAT", "responder", time.Now().Add(time.Hour)))
	return fault{bot: bot, log: log, cause: "paused", mend: func() { must(js.ResumeConsumer(t.Context(), "TURNGATE_CHAT", "responder")) }}
}

func filterLeafLink(t *testing.T) fault {
	_, leaf := leafOf(t, `deny_exports: ["turngate.reply.>"]`, "")
	bot, log := startWithWarnings(t, pipeline.Config{NATSURL: leaf.ClientURL(), NATSDomain: "hub"})
	return fault{bot: bot, log: log, cause: "would not store a message on turngate.reply."}
}

// leaderLease is the one subject that an idle worker writes to.
const leaderLease = "$KV.turngate_leases.jobs.leader"

func TestCheckingForReadinessLeavesNoTrace(t *testing.T) {
	t.Parallel()
	url := testkit.Server(t)
	js := testkit.Connect(t, url)
	var subs []*nats.Subscription
	for _, subject := range []string{"turngate.chat.>", "turngate.reply.>", "turngate.failed.>", "turngate.agent.>", "$KV.>"} {
		subs = append(subs, must(js.Conn().SubscribeSync(subject)))
	}
	testkit.OK(t, js.Conn().Flush())
	bot := pipelinetest.Start(t, pipeline.Config{NATSURL: url, ModelKind: "nats", Retention: atOnce})
	request(t, "GET", bot.URL()+"/readyz", "").expect(t, 200, "ok")
	for info := range js.ListStreams(t.Context()).Info() {
		if info.Config.Name != "KV_turngate_leases" && (info.State.Msgs > 0 || info.State.LastSeq > info.Config.FirstSeq) {
			t.Errorf("%s was written to", info.Config.Name)
		}
	}
	for _, sub := range subs {
		heard, _, _ := sub.Pending()
		for range heard {
			if msg := must(sub.NextMsgWithContext(t.Context())); msg.Subject != leaderLease {
				t.Errorf("a subscriber to %s heard a message on %s", sub.Subject, msg.Subject)
			}
		}
	}
}
