package pipeline_test

import (
	"testing"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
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
