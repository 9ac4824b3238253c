//go:build examples

package e2e

import (
	"net"
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
)

const agentKey = "the-key-of-the-agent"

// This has a build tag because it needs python3, node and what examples/support/check installs. The other tests need only Go.
func TestExampleAgents(t *testing.T) {
	for language, argv := range map[string][]string{
		"python": {"../examples/support/python/.venv/bin/python", "../examples/agent.py"},
		"node":   {"node", "../examples/agent.mjs"},
	} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			r, addr := newRig(t), testkit.FreeAddr(t)
			_, port, _ := net.SplitHostPort(addr)
			w := r.serve("MODEL_KIND=http", "MODEL_URL=http://"+addr, "MODEL_API_KEY="+agentKey, "LEASE_TTL=1m")
			agent := spawn(t, language, []string{"PORT=" + port, "TURNGATE_URL=" + w.url, "TURNGATE_MODEL_API_KEY=" + agentKey, "THINK_SECONDS=3"}, argv...)
			says := func(word string) {
				testkit.Eventually(t, word, func() bool { return strings.Contains(agent.output(), word) })
			}
			says("listening")
			w.say("ann", "two")
			says("thinking")
			w.say("ann", "four")
			says("stopped")
			testkit.Eventually(t, "the reply", func() bool { return len(r.deliveries()) > 0 })
			if log := agent.output(); strings.Count(log, "booked") != 1 || !strings.Contains(log, `booked "two\nfour"`) || r.deliveries()[0].Text != "Booked: four" {
				t.Errorf("the reply is %+v, and the agent said:\n%s", r.deliveries(), log)
			}
		})
	}
}
