package pipeline_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/testkit"
)

func TestAHostListsItsBotsUsageAndLetsThemRest(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		h := startHost(t, map[string]string{"acme.env": "TURNGATE_TOKEN=" + acmeToken, "globex.env": "# defaults", "wrong.env": "TURNGATE_QUIET=2"})
		h.ask(acmeToken, "acme", "hi")
		time.Sleep(untilRest + time.Second/3) // No timer of a bot is due at that instant.

		var list api.BotList
		before := h.Traffic()
		testkit.OK(t, json.Unmarshal([]byte(h.call(hostToken, "GET", "/v1/bots?days=7", "").expect(t, 200, "").body), &list))
		testkit.Settle()
		// Each bot is asked for eight sheets at most, for its losses, and for four counts. A survey would take many more.
		if traffic := h.Traffic() - before; traffic > 2*2*13 {
			t.Errorf("the list took %d messages", traffic)
		}
		if acme, globex, wrong := list.Bots[0], list.Bots[1], list.Bots[2]; acme.Usage.Turns != 1 || globex.Usage.Turns != 0 || wrong.Usage != nil {
			t.Errorf("got %+v", list)
		}
		h.call(acmeToken, "GET", "/v1/bots?days=7", "").expect(t, 401, "TURNGATE_TOKEN")
		for _, path := range []string{"/v1/bots?days=x", "/v1/bots?days=0", "/bots/acme/v1/usage?days=36", "/bots/acme/v1/usage?days=1&since=1h"} {
			h.call(hostToken, "GET", path, "").expect(t, 400, "days")
		}
	})
}
