package pipeline_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// committing is a model that answers "ok" with a commit, and counts its calls.
func committing(calls *atomic.Int32, commit func(responder.Turn) *gate.Commit) pipeline.Config {
	return pipeline.Config{Quiet: atOnce, FailureText: new("failed"), Model: responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
		calls.Add(1)
		return answering("ok", responder.Effects{Commit: commit(turn)})
	})}
}

func creating(path, content string) *gate.Commit {
	return &gate.Commit{Writes: []gate.Write{{Operation: gate.OpCreate, Path: path, Content: []byte(content)}}}
}

func (b *testBot) expectFailedTurn(conversation, cause string) journal.Outcome {
	b.t.Helper()
	expectReply(b.t, b, conversation, "failed")
	outcomes := recorded[journal.Outcome](b.t, b.js, names.Key(conversation))
	last := outcomes[len(outcomes)-1]
	if !strings.Contains(last.Error, cause) {
		b.t.Errorf("the turn failed with %q, which lacks %q", last.Error, cause)
	}
	return last
}

func TestAMalformedCommitFailsItsTurnAtOnce(t *testing.T) {
	t.Parallel()
	twice := creating("a", "")
	twice.Writes = append(twice.Writes, twice.Writes[0])
	malformed := map[string]*gate.Commit{
		"tables//7":     creating("tables//7", "x"),
		"written twice": twice,
		"no operation":  {Writes: []gate.Write{{Operation: "book", Path: "a"}}},
		"dependency 1":  {DependsOn: []gate.Dependency{{Path: "/"}}},
	}
	var calls atomic.Int32
	bot := start(t, committing(&calls, func(turn responder.Turn) *gate.Commit { return malformed[turn.Text()] }))
	for cause := range malformed {
		bot.Say("ann", cause)
		if bot.expectFailedTurn("ann", cause); calls.Swap(0) != 1 {
			t.Errorf("%s had more than one draft", cause)
		}
	}
}

func TestACommitWithNoRoomBacksOffAndFails(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		var calls, requests atomic.Int32
		bot := start(t, committing(&calls, func(turn responder.Turn) *gate.Commit {
			return creating(turn.Text(), strings.Repeat(turn.Text(), 50_000))
		}))
		config := must(bot.js.Stream(t.Context(), "TURNGATE_DOCS")).CachedInfo().Config
		config.MaxBytes = 150_000
		must(bot.js.UpdateStream(t.Context(), config))
		must(bot.js.Conn().Subscribe("$JS.API.DIRECT.GET.TURNGATE_CHAT", func(*nats.Msg) { requests.Add(1) }))
		began := time.Now()
		bot.Say("ann", "large")
		bot.expectFailedTurn("ann", "room")
		if waited := time.Since(began); calls.Load() != 1 || requests.Load() > 50 || waited < 5*time.Second {
			t.Errorf("%d drafts and %d reads in %v", calls.Load(), requests.Load(), waited)
		}
		time.Sleep(3 * time.Second) // The next survey frees what was set aside for that turn.
		bot.Say("ann", "s")
		expectReply(t, bot, "ann", "ok")
	})
}

func TestATurnKeepsNoDocumentsContentInItsLog(t *testing.T) {
	t.Parallel()
	const written, inTheWay = "what-the-turn-wrote", "what-was-in-the-way"
	var calls atomic.Int32
	config := committing(&calls, func(turn responder.Turn) *gate.Commit {
		if len(turn.Refusal) > 0 && strings.Contains(turn.Refusal[0].Diff, inTheWay) {
			return creating("free", written)
		}
		return creating("taken", written)
	})
	config.DataDir = t.TempDir()
	bot := start(t, config)
	must(bot.Gate().Create(t.Context(), "taken", []byte(inTheWay), gate.Options{}))
	bot.Say("ann", "book")
	expectReply(t, bot, "ann", "ok")
	bot.holds("free", written)
	bot.request("GET", "/v1/conversations/ann", "").expect(t, http.StatusOK, "refused: taken (exists)")
	testkit.OK(t, bot.Close())
	// The last is the first in base64.
	for _, content := range []string{written, inTheWay, "d2hhdC10aGUtdHVybi13cm90"} {
		if copies := testkit.CopiesIn(t, streamDir(config.DataDir, "CHAT"), content); copies > 0 {
			t.Errorf("the chat stream has %d copies of %s", copies, content)
		}
	}
}

func streamDir(dataDir, name string) string {
	return filepath.Join(dataDir, "jetstream", "$G", "streams", "TURNGATE_"+name)
}

func TestATurnWritesOnceThoughItsLogIsRestoredFromBeforeThat(t *testing.T) {
	for _, redraft := range []string{"credit;", "credit twice;"} {
		testkit.Bubble(t, func(t *testing.T) {
			var calls atomic.Int32
			line, backup := "credit;", t.TempDir()
			config := committing(&calls, func(responder.Turn) *gate.Commit { return appending("ledger", line) })
			config.DataDir, config.Quiet = t.TempDir(), new(time.Second)
			backUp := func(bot *testBot, name string) {
				testkit.OK(t, bot.Close())
				testkit.OK(t, os.CopyFS(streamDir(backup, name), os.DirFS(streamDir(config.DataDir, name))))
			}
			bot := start(t, config)
			must(bot.Gate().Create(t.Context(), "ledger", nil, gate.Options{}))
			bot.Say("ann", "credit me")
			backUp(bot, "CHAT")
			bot = start(t, config)
			expectReply(t, bot, "ann", "ok")
			backUp(bot, "DOCS")

			time.Sleep(time.Second) // A prepare is known by its time, and the fake clock could give both the same one.
			config.DataDir, line = backup, redraft
			bot = start(t, config)
			if redraft == "credit;" {
				expectReply(t, bot, "ann", "ok")
			} else if !bot.expectFailedTurn("ann", "restored from a backup").Claimed {
				t.Error("the turn is not marked as one with side effects")
			}
			bot.holds("ledger", "credit;")
			bot.Say("ann", "again")
			expectReply(t, bot, "ann", "ok")
			bot.holds("ledger", fmt.Sprint("credit;", redraft))
		})
	}
}
