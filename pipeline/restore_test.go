package pipeline_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/kv"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

const counterStream = "KV_turngate_counters"

// backup is a stream as `nats stream backup` keeps it.
type backup struct {
	Config json.RawMessage `json:"config"`
	State  json.RawMessage `json:"state"`
	chunks [][]byte
}

func callAPI(t *testing.T, js jetstream.JetStream, subject string, request []byte, answer any) {
	t.Helper()
	data := must(js.Conn().Request(subject, request, testkit.Patience)).Data
	var refused struct{ Error *jetstream.APIError }
	if testkit.OK(t, errors.Join(json.Unmarshal(data, &refused), json.Unmarshal(data, answer))); refused.Error != nil {
		t.Fatal(refused.Error)
	}
}

func backUp(t *testing.T, js jetstream.JetStream, stream string) (b backup) {
	t.Helper()
	chunks := must(js.Conn().SubscribeSync(js.Conn().NewInbox()))
	callAPI(t, js, "$JS.API.STREAM.SNAPSHOT."+stream, fmt.Appendf(nil, `{"deliver_subject": %q}`, chunks.Subject), &b)
	for {
		chunk := must(chunks.NextMsg(testkit.Patience))
		if len(chunk.Data) == 0 {
			return b
		}
		b.chunks = append(b.chunks, chunk.Data)
		if chunk.Reply != "" {
			testkit.OK(t, chunk.Respond(nil))
		}
	}
}

// restore puts a backup in its stream's place.
func (b backup) restore(t *testing.T, js jetstream.JetStream, stream string) {
	t.Helper()
	testkit.Settle() // A survey that is due at this instant would otherwise create the missing stream.
	testkit.OK(t, js.DeleteStream(t.Context(), stream))
	var opened struct {
		Subject string `json:"deliver_subject"`
	}
	callAPI(t, js, "$JS.API.STREAM.RESTORE."+stream, must(json.Marshal(b)), &opened)
	for _, chunk := range b.chunks {
		must(js.Conn().Request(opened.Subject, chunk, testkit.Patience))
	}
	callAPI(t, js, opened.Subject, nil, new(struct{}))
}

// recalling answers with the user's lines that it was shown.
var recalling = responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
	var lines []string
	for _, line := range turn.History {
		if line.Role == "user" {
			lines = append(lines, line.Text)
		}
	}
	return responder.Answer{Text: fmt.Sprint(lines)}, nil
})

// turn returns the reply to a message, once that is acknowledged.
func (b *testBot) turn(conversation, text string) string {
	b.t.Helper()
	b.Say(conversation, text)
	reply := b.Reply(conversation)
	settled(b.t, b.js)
	return reply.Text
}

func (b *testBot) expectRecalled(conversation, want string) {
	b.t.Helper()
	if got := b.turn(conversation, "and now?"); got != want {
		b.t.Errorf("the model was shown %s, and the history is %s", got, want)
	}
}

func (b *testBot) counter(key string) kv.Counter {
	return must(kv.Buckets{JetStream: b.js, Namespace: names.Default}.Counter(names.Key(key)).Load(b.t.Context()))
}

// surveys is long enough for a worker to learn the ack floor, and to forget a turn that has just ended.
const surveys = 7 * time.Second

func TestCountersRestoredUnderARunningWorkerLoseNoTurn(t *testing.T) {
	for name, c := range map[string]struct {
		// beforeRestore is how long the worker has to see the turn acknowledged.
		beforeRestore time.Duration
		// reused is how many revisions others use up before the worker writes again.
		reused int
		// isQuiet leaves it to a check, and not to the next turn, to notice.
		isQuiet bool
		// isNew restores under a worker that remembers nothing of the conversation.
		isNew bool
	}{
		"a message at once":                   {beforeRestore: surveys},
		"a new worker, and a message at once": {beforeRestore: surveys, isNew: true},
		"a new worker, and others write":      {beforeRestore: surveys, isNew: true, reused: 20, isQuiet: true},
		"no message":                          {beforeRestore: surveys, isQuiet: true},
		"no message, between two checks":      {isQuiet: true},
		"others write, and a message at once": {beforeRestore: surveys, reused: 20},
		"others write, and no message":        {beforeRestore: surveys, reused: 20, isQuiet: true},
		"others write between two checks":     {reused: 20, isQuiet: true},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Bubble(t, func(t *testing.T) {
				config := pipeline.Config{Model: recalling, Quiet: atOnce, DataDir: t.TempDir()}
				bot := start(t, config)
				bot.turn("ann", "one")
				time.Sleep(surveys)
				counters := backUp(t, bot.js, counterStream)
				bot.turn("ann", "two")
				if c.isNew {
					testkit.OK(t, bot.Close())
					bot = start(t, config)
				}
				time.Sleep(c.beforeRestore)
				counters.restore(t, bot.js, counterStream)
				for range c.reused {
					must(bot.js.Publish(t.Context(), "$KV.turngate_counters.bob", []byte("{}")))
				}
				if c.isQuiet {
					time.Sleep(surveys)
					if counter := bot.counter("ann"); counter.Outcome > 0 {
						t.Errorf("the counter is still %+v", counter)
					}
				}
				bot.expectRecalled("ann", "[one two]")
			})
		})
	}
}

func TestCountersRestoredWhileWorkersAreStoppedLoseNoTurn(t *testing.T) {
	for _, others := range []int{0, 100} {
		testkit.Bubble(t, func(t *testing.T) {
			config := pipeline.Config{Model: recalling, Quiet: atOnce, DataDir: t.TempDir()}
			bot := start(t, config)
			bot.turn("ann", "one")
			time.Sleep(surveys)
			testkit.OK(t, bot.Close())
			folder, old := streamFolder(config.DataDir, counterStream), t.TempDir()
			testkit.OK(t, os.CopyFS(old, os.DirFS(folder)))

			bot = start(t, config)
			bot.turn("ann", "two")
			for i := range others {
				bot.turn(fmt.Sprint("other", i), "hello")
			}
			testkit.OK(t, bot.Close())
			replaceFolder(t, folder, old)
			start(t, config).expectRecalled("ann", "[one two]")
		})
	}
}

func TestCountersRestoredInARestartOfNATSLoseNoTurn(t *testing.T) {
	dir, addr := t.TempDir(), testkit.FreeAddr(t)
	run := func() *server.Server {
		options := optionsIn(configFile(t, "", ""))
		testkit.OK(t, options.ProcessConfigString(fmt.Sprintf("listen: %q", addr)))
		options.StoreDir = dir
		return testkit.Node(t, options)
	}
	node := run()
	bot := start(t, pipeline.Config{Model: recalling, Quiet: atOnce, NATSURL: node.ClientURL()})
	bot.turn("ann", "one")
	folder, old := streamFolder(dir, counterStream), t.TempDir()
	testkit.OK(t, os.CopyFS(old, os.DirFS(folder)))
	bot.turn("ann", "two")
	node.Shutdown()
	node.WaitForShutdown()
	replaceFolder(t, folder, old)
	node = run()
	bot.js = testkit.Connect(t, node.ClientURL())
	must(bot.js.Publish(t.Context(), "turngate.chat.ann", []byte("and now?")))
	if got := bot.Reply("ann").Text; got != "[one two]" {
		t.Errorf("the model was shown %s", got)
	}
	testkit.OK(t, bot.Close())
}

func TestARestartKeepsCountersThatAreRight(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		config := pipeline.Config{Model: recalling, Quiet: atOnce, DataDir: t.TempDir()}
		bot := start(t, config)
		bot.turn("ann", "one")
		bot.request("POST", "/v1/conversations/ann/pause", "{}").expect(t, 202, "")
		must(bot.js.Publish(t.Context(), "turngate.chat.ann", []byte(`{"text": 7}`))) // It is no message, so no counter covers it.
		settled(t, bot.js)
		testkit.OK(t, bot.Close())

		bot = start(t, config)
		time.Sleep(surveys)
		if counter := bot.counter("ann"); !counter.Paused {
			t.Errorf("the counter is %+v", counter)
		}
	})
}

func TestPausesAreListedAgainAfterTheCountersAreGone(t *testing.T) {
	for _, how := range []string{"put back", "deleted"} {
		testkit.Bubble(t, func(t *testing.T) {
			bot := start(t, pipeline.Config{Model: recalling, Quiet: atOnce})
			control := func(path string) {
				bot.request("POST", "/v1/conversations/"+path, "{}").expect(t, 202, "")
				settled(t, bot.js)
			}
			control("ann/pause")
			control("bob/pause")
			counters := backUp(t, bot.js, counterStream)
			control("bob/resume")
			control("cy/pause")
			time.Sleep(surveys)
			if how == "put back" {
				counters.restore(t, bot.js, counterStream)
			} else {
				testkit.OK(t, bot.js.DeleteStream(t.Context(), counterStream))
			}
			time.Sleep(surveys)
			var paused []string
			for _, c := range must(bot.Admin().Search(t.Context(), admin.Filter{State: "paused"}, admin.Page{})).Conversations {
				paused = append(paused, c.ID)
			}
			if got := fmt.Sprint(paused); got != "[cy ann]" {
				t.Errorf("with the counters %s, %s are listed as paused", how, got)
			}
		})
	}
}

func streamFolder(dataDir, stream string) string {
	return filepath.Join(dataDir, "jetstream", "$G", "streams", stream)
}

func replaceFolder(t *testing.T, folder, with string) {
	t.Helper()
	testkit.OK(t, os.RemoveAll(folder))
	testkit.OK(t, os.CopyFS(folder, os.DirFS(with)))
}
