package pipeline_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

func TestATiersLimitLeavesRoomForReplies(t *testing.T) {
	t.Parallel()
	for _, nodes := range []int{1, 3} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			t.Parallel()
			config := hosted(t, nodes, tier(fmt.Sprint("R", nodes), jwt.JetStreamLimits{DiskStorage: 2 << 20, MemoryStorage: 1 << 20}))
			bot := pipelinetest.Start(t, config)
			text, accepted := strings.Repeat("x", 16_000), 0
			for ; ; accepted++ {
				if _, err := bot.Send(t.Context(), fmt.Sprint(accepted), ingest.Message{Text: text}); err != nil {
					expectError(t, err, "90% full")
					break
				}
			}
			if accepted < 15 {
				t.Errorf("only %d messages fitted in 2 MiB", accepted)
			}
			for conversation := range accepted {
				bot.Reply(fmt.Sprint(conversation))
			}
			expectListed(t, bot, accepted)
		})
	}
}

func TestAServersLimitsAreKeptTo(t *testing.T) {
	t.Parallel()
	node := configured(t, `limits {max_request_batch: 2, max_ack_pending: 3, duplicate_window: "1m"}`, "")
	config := pipeline.Config{NATSURL: node.ClientURL(), Quiet: atOnce}
	bot, log := startWithWarnings(t, config)
	expectAnswers(t, bot, "a", "b", "c", "d", "e")
	expectListed(t, bot, 5)
	log.await(t, "window=1m0s")
	log.await(t, "max_ack_pending=3")
	consumer := must(testkit.Connect(t, config.NATSURL).Consumer(t.Context(), "TURNGATE_CHAT", "responder"))
	if pending := consumer.CachedInfo().Config.MaxAckPending; pending != 3 {
		t.Errorf("the consumer's max_ack_pending is %d", pending)
	}

	testkit.OK(t, bot.Close())
	config.LeaseTTL = 5 * time.Second
	bot, log = startWithWarnings(t, config)
	expectAnswers(t, bot, "f")
	log.await(t, "window=1m0s")
}

func TestAStreamsLimitsOnConsumersAreKeptTo(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{Quiet: atOnce})
	expectAnswers(t, bot, "a", "b")
	js := testkit.Connect(t, bot.NATSURL())
	failures := must(js.Stream(t.Context(), "TURNGATE_FAILURES")).CachedInfo().Config
	failures.ConsumerLimits = jetstream.StreamConsumerLimits{InactiveThreshold: 10 * time.Second, MaxAckPending: 1}
	must(js.UpdateStream(t.Context(), failures))
	testkit.OK(t, errorOf(bot.Admin().Failures(t.Context(), admin.Page{})))
}

func errorOf[T any](_ T, err error) error { return err }

func TestAnAccountThatRequiresMaxBytes(t *testing.T) {
	t.Parallel()
	for name, memory := range map[string]int64{"with memory": 4 << 20, "without": 0} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := hosted(t, 1, tier("R1", jwt.JetStreamLimits{
				DiskStorage: 200 << 20, DiskMaxStreamBytes: 40 << 20, MemoryStorage: memory, MaxBytesRequired: true, Streams: 7, Consumer: 2, MaxAckPending: 100,
			}))
			bot, log := startWithWarnings(t, config)
			testkit.OK(t, pipelinetest.Start(t, config).Close())
			expectAnswers(t, bot, "a", "b")
			if memory == 0 {
				log.await(t, "on disk")
			}
			if reserved := must(connectAs(t, config).AccountInfo(t.Context())).Tiers["R1"].ReservedStore; reserved > 100<<20 {
				t.Errorf("%d bytes are reserved, which is over half of the account's", reserved)
			}
			var lists sync.WaitGroup // They have one consumer between them.
			errs := make([]error, 4)
			for i := range errs {
				lists.Go(func() { errs[i] = errorOf(bot.Admin().Conversations(t.Context(), admin.Page{})) })
			}
			lists.Wait()
			testkit.OK(t, errors.Join(errs...))
		})
	}
}

func TestStartUpStopsAtWhatWaitingCannotMend(t *testing.T) {
	t.Parallel()
	for fix, limits := range map[string]jwt.OperatorLimits{
		"needs 7 streams":   tier("R1", jwt.JetStreamLimits{DiskStorage: -1, MemoryStorage: -1, Streams: 5}),
		"only for R3":       tier("R3", jwt.JetStreamLimits{DiskStorage: -1, MemoryStorage: -1}),
		"raise the account": tier("R1", jwt.JetStreamLimits{DiskStorage: 1 << 20, MemoryStorage: -1, MaxBytesRequired: true}),
		"storage on disk":   tier("R1", jwt.JetStreamLimits{MemoryStorage: -1}),
		"enable JetStream":  {},
	} {
		t.Run(fix, func(t *testing.T) {
			t.Parallel()
			expectStop(t, hosted(t, 1, limits), fix)
		})
	}
	t.Run("streams that others have taken", func(t *testing.T) {
		t.Parallel()
		config := hosted(t, 1, tier("R1", jwt.JetStreamLimits{DiskStorage: -1, MemoryStorage: -1, Streams: 7}))
		must(connectAs(t, config).CreateStream(t.Context(), jetstream.StreamConfig{Name: "OTHER"}))
		expectStop(t, config, "needs 7 streams")
	})
	t.Run("no JetStream", func(t *testing.T) {
		t.Parallel()
		node := testkit.Node(t, &server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true})
		expectStop(t, pipeline.Config{NATSURL: node.ClientURL()}, "JetStream")
	})
	t.Run("a certificate that is not trusted", func(t *testing.T) {
		t.Parallel()
		cert, key := selfSigned(t, t.TempDir())
		node := configured(t, "", fmt.Sprintf("tls {cert_file: %q, key_file: %q, timeout: 30}", cert, key))
		expectStop(t, pipeline.Config{NATSURL: node.ClientURL()}, "TURNGATE_NATS_CA")
	})
}
