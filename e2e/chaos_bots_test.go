package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/testkit"
)

var chaosBots = flag.Int("bots", 1, "how many bots each worker of TestChaos runs")

// mainBot has the whole load, and the namespace whose leaders the faults aim at.
const mainBot = "turngate"

// neighbour is another bot in the same processes. It has its own people, model and webhook, so its replies are checked by themselves.
type neighbour struct {
	*rig
	name string
	load *load
}

// serveBots starts three workers that each run the main bot and its neighbours. It returns them as the main bot's.
func (c *chaos) serveBots(seed uint64) (workers []*worker) {
	folder := c.t.TempDir()
	writeBot := func(name string, settings ...string) {
		file := "TURNGATE_" + strings.Join(settings, "\nTURNGATE_") + "\n"
		testkit.OK(c.t, os.WriteFile(filepath.Join(folder, name+".env"), []byte(file), 0o600))
	}
	writeBot(mainBot, append(c.settings(), "WEBHOOK_URL="+c.url+"/webhook")...)
	for i := 1; i < *chaosBots; i++ {
		n := &neighbour{rig: newRig(c.t), name: fmt.Sprint("neighbour", i)}
		n.requestTimeout = c.requestTimeout
		n.thinkFor(thinkTime)
		writeBot(n.name, "MODEL_URL="+n.url+"/any", "WEBHOOK_URL="+n.url+"/webhook", "LEASE_TTL=10s")
		c.neighbours = append(c.neighbours, n)
	}
	hosts := c.serveThree("BOTS="+folder, "WEBHOOK_URL=")
	for i, n := range c.neighbours {
		n.load = newLoad(c.t, n.botIn(hosts, n.name), seed+uint64(i))
		// Every other bot is so seldom written to that the faults also find it at rest.
		longestGap := []time.Duration{8 * time.Second, 40 * time.Second}[i%2]
		n.load.addUsers(2, longestGap, func(message) {})
	}
	return c.botIn(hosts, mainBot)
}

// botIn returns one bot's part of each host, once that is ready.
func (r *rig) botIn(hosts []*worker, bot string) (workers []*worker) {
	for _, host := range hosts {
		w := &worker{process: host.process, rig: r, name: host.name, url: host.url + "/bots/" + bot}
		workers = append(workers, w.ready())
	}
	return workers
}

func (c *chaos) judgeNeighbours() {
	for _, n := range c.neighbours {
		n.load.stop()
	}
	for _, n := range c.neighbours {
		if n.audit().replies == 0 {
			c.t.Errorf("%s has had no reply to check", n.name)
		}
		if lost := n.load.workers[0].losses(); len(lost) > 0 {
			c.t.Errorf("%s lost nothing, yet its status has %+v", n.name, lost)
		}
	}
}
