package pipeline_test

import (
	"context"
	"errors"
	"testing"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

func TestAStaffTokenNeedsADifferentToken(t *testing.T) {
	t.Parallel()
	for fix, config := range map[string]pipeline.Config{
		"TURNGATE_STAFF_TOKEN: without TURNGATE_TOKEN":           {StaffToken: "desk"},
		"TURNGATE_STAFF_TOKEN: it is the same as TURNGATE_TOKEN": {StaffToken: "desk", Token: "desk"},
	} {
		expectError(t, pipeline.Run(t.Context(), config), fix)
	}
}

func TestAStaffTokenOpensOneBotUntilItIsChanged(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		h := startHost(t, map[string]string{
			"a.env": "TURNGATE_STAFF_TOKEN=desk", "b.env": "",
			"c.env": "TURNGATE_STAFF_TOKEN=" + hostToken, "d.env": "TURNGATE_STAFF_TOKEN=shared", "e.env": "TURNGATE_TOKEN=shared",
		})
		h.expectBot("c", api.BotFailed, "TURNGATE_STAFF_TOKEN: it is the host's token")
		h.expectBot("d", api.BotFailed, "TURNGATE_STAFF_TOKEN: it is also that of the bot e")
		h.call("desk", "GET", "/bots/a/v1/access", "").expect(t, 200, `"role":"staff"`)
		h.call(hostToken, "POST", "/bots/a/v1/conversations/ann/pause", "").expect(t, 202, `"seq"`)
		h.call("desk", "POST", "/bots/a/v1/conversations/ann/say", `{"role": "staff", "text": "Sam here."}`).expect(t, 202, `"seq"`)
		h.call("desk", "GET", "/bots/a/v1/conversations/ann", "").expect(t, 200, "Sam here.")
		h.call("desk", "DELETE", "/bots/a/v1/conversations/ann", "").expect(t, 403, "TURNGATE_TOKEN")
		for _, path := range []string{"/bots/b/v1/conversations", "/v1/bots", "/metrics"} {
			h.call("desk", "GET", path, "").expect(t, 401, "TURNGATE_TOKEN")
		}

		ended := h.follow("desk", "a")
		h.write("a.env", "TURNGATE_STAFF_TOKEN=another")
		testkit.OK(t, h.Reload())
		<-ended
		h.call("desk", "GET", "/bots/a/v1/conversations", "").expect(t, 401, "TURNGATE_TOKEN")
	})
}

func TestStaffDismissAWaitAndNoFailure(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		const ann = "/bots/a/v1/conversations/ann"
		h := startHost(t, nil)
		config := saying("")
		config.StaffToken = "desk"
		config.Model = responder.ModelFunc(func(context.Context, responder.Turn) (responder.Answer, error) {
			return responder.Answer{}, responder.Permanent(errors.New("no credit"))
		})
		testkit.OK(t, h.Set(t.Context(), "a", config))
		h.ask(hostToken, "a", "hello").expect(t, 200, "no credit")
		h.call("desk", "POST", ann+"/pause", "").expect(t, 202, `"seq"`)
		h.ask(hostToken, "a", "anyone there?").expect(t, 200, "taken_over")
		testkit.Settle() // The queue is written after the outcome.
		h.call("desk", "GET", "/bots/a/v1/conversations?state=waiting", "").expect(t, 200, "anyone there?")

		h.call("desk", "POST", ann+"/dismiss", `{"seq": 2}`).expect(t, 403, "TURNGATE_TOKEN")
		h.call("desk", "POST", ann+"/dismiss", `{"wait_only": false}`).expect(t, 200, `{"failures":[],"wait":true}`)
		h.call("desk", "POST", ann+"/dismiss", "").expect(t, 404, "nobody is waiting")
		h.call(hostToken, "GET", "/bots/a/v1/failures", "").expect(t, 200, "no credit")
	})
}

func TestStaffCannotBeginAConversation(t *testing.T) { //nolint:paralleltest // It runs in a bubble.
	testkit.Bubble(t, func(t *testing.T) {
		const v1 = "/bots/a/v1/"
		h := startHost(t, map[string]string{"a.env": "TURNGATE_STAFF_TOKEN=desk"})
		expectOfAll := func(status int, text string) {
			t.Helper()
			for operation, fields := range map[string]string{"say": `"role": "staff", "text": "Sam here."`, "pause": `"for": "1h"`, "resume": `"answer": false`} {
				h.call("desk", "POST", v1+"conversations/ann/"+operation, "{"+fields+"}").expect(t, status, text)
			}
		}
		expectOfAll(404, "cannot begin one; check its id")
		for _, operation := range []string{"say", "pause", "resume"} {
			body := `{"conversation": "ann", "role": "staff", "text": "Sam here.", "answer": true}`
			h.call("desk", "POST", v1+"turns/"+operation, body).expect(t, 404, "check its id")
		}
		h.call("desk", "GET", v1+"conversations", "").expect(t, 200, `"conversations":[]`)

		h.call(hostToken, "POST", v1+"conversations/ann/say", `{"role": "assistant", "text": "It has shipped."}`).expect(t, 202, `"seq"`)
		expectOfAll(202, `"seq"`)
		h.call(hostToken, "DELETE", v1+"conversations/ann", "").expect(t, 204, "")
		expectOfAll(404, "check its id")
	})
}
