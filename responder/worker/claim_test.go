package worker_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

func TestASecondClaimTellsTheTruth(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		b := startBot(t, pipeline.Config{}, func(_ context.Context, turn responder.Turn) (string, error) {
			time.Sleep(10 * time.Second)
			return "re " + turn.Text(), nil
		})
		b.turn("ann", "book it")
		claim := "/v1/drafts/" + b.lastAsked().Draft + "/claim"
		b.expectHTTP("POST", claim, `{"note": "`+strings.Repeat("x", 1025)+`"}`, 400, "shorten it to 1024")
		b.expectHTTP("POST", claim, "", 200, `"fresh":true`)
		b.expectHTTP("POST", claim, "anything else", 400, "JSON")
		b.expectHTTP("POST", claim, `{"other": 1}`, 200, `"fresh":true`)
		b.say("ann", "no, do not book")
		b.expectHTTP("POST", claim, "", 409, "stale")
		time.Sleep(30 * time.Second)
		if b.expectReplies("re book it", "re no, do not book"); !b.heard()[0].Overtaken {
			t.Error("the first reply is not marked")
		}
	})
}

func (b *bot) expectPrevious(want string) {
	b.t.Helper()
	if got, err := json.Marshal(b.lastAsked().Previous); string(got) != want || err != nil {
		b.t.Errorf("previous is %s, want %s", got, want)
	}
}

func TestTheNextTurnHearsOfAClaimUntilAReplyArrives(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		var llm, receiver switchable
		b := startBot(t, pipeline.Config{Receiver: &receiver}, func(ctx context.Context, turn responder.Turn) (string, error) {
			if strings.HasPrefix(turn.Text(), "refund") {
				testkit.OK(t, errors.Join(turn.ClaimWithNote(ctx, turn.Text()), turn.Claim(ctx)))
			}
			return llm.answer(ctx, turn)
		})
		llm.fail(errRetired)
		b.turn("ann", "hello")
		b.expectPrevious("null")
		b.turn("ann", "refund 77")
		b.expectPrevious(`{"result":"failed","claimed":false,"notes":[],"messages":[{"id":"hello","role":"user","text":"hello"}]}`)
		b.turn("ann", "well?")
		_, err := b.Producer().Edit(t.Context(), "ann", "refund 77", "my money")
		testkit.OK(t, err)
		llm.fail(nil)
		b.turn("ann", "anyone?")
		b.expectPrevious(`{"result":"failed","claimed":true,"notes":["refund 77"],"messages":[{"id":"refund 77","role":"user","text":"my money"}]}`)

		receiver.fail(responder.Permanent(errors.New("gone")))
		b.turn("ann", "refund 78")
		b.expectPrevious("null")
		b.turn("ann", "and?")
		b.expectPrevious(`{"result":"undelivered","claimed":true,"notes":["refund 78"],"messages":[{"id":"refund 78","role":"user","text":"refund 78"}]}`)
	})
}

func TestANoteOutlivesItsWorker(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		config := pipeline.Config{DataDir: t.TempDir()}
		b := startBot(t, config, func(ctx context.Context, _ responder.Turn) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		})
		b.turn("ann", "refund")
		b.expectHTTP("POST", "/v1/drafts/"+b.lastAsked().Draft+"/claim", `{"note": "réfund\r\n77 & 100%"}`, 200, "")
		testkit.OK(t, b.Close())
		b = startBot(t, config, new(switchable).answer)
		b.turn("ann", "well?")
		b.expectPrevious(`{"result":"failed","claimed":true,"notes":["réfund\n77 \u0026 100%"],"messages":[{"id":"refund","role":"user","text":"refund"}]}`)
	})
}
