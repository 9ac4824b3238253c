package e2e

import (
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
)

var (
	faultsFor = flag.Duration("faults", 0, "repeat the faults of TestChaos for this long; raise -timeout to match")
	faultSeed = flag.Uint64("seed", 1, "chooses the order of the faults of TestChaos, and its load")
)

const (
	chaosUsers = 12
	thinkTime  = 100 * time.Millisecond
)

// chaos is a cluster and its workers under load.
type chaos struct {
	*cluster
	load   *load
	desk   *desk
	office *boxOffice
	random *rand.Rand

	neighbours []*neighbour
}

func TestChaos(t *testing.T) {
	t.Parallel()
	c := startChaos(newRig(t), *faultSeed)
	defer c.judgeNeighbours()
	switch {
	case *faultsFor > 0:
		c.run(slices.Concat(disruptions, fullDisruptions, slowDisruptions))
	case testkit.Full():
		c.run(slices.Concat(disruptions, fullDisruptions))
	default:
		c.run(disruptions)
	}
	if lost := c.load.workers[0].losses(); len(lost) > 0 {
		t.Errorf("nothing was lost, yet the status has %+v", lost)
	}
}

// run sets the staff to work. It strikes with each fault once, and then again for as long as the flag asks.
func (c *chaos) run(faults []disruption) {
	c.desk.addStaff()
	defer c.judge() // Also after a stall, which is when the counts say most.
	began, struck := time.Now(), 0
	for order := slices.Clone(faults); struck < len(order) || time.Since(began) < *faultsFor; struck++ {
		if struck%len(order) == 0 {
			c.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		}
		c.endure(order[struck%len(order)])
	}
	c.t.Logf("%d faults in %v, with seed %d", struck, time.Since(began).Round(time.Second), *faultSeed)
}

func startChaos(r *rig, seed uint64) *chaos {
	c := newChaos(r, seed)
	c.cluster = startCluster(r)
	if *chaosBots > 1 {
		c.startLoad(c.serveBots(seed), seed, 2)
	} else {
		c.startLoad(r.serveThree(c.settings()...), seed, 2)
	}
	return c
}

// newChaos has no NATS nodes and no workers yet.
func newChaos(r *rig, seed uint64) *chaos {
	r.requestTimeout = time.Second // Or all of the load would soon wait for one frozen worker.
	r.thinkFor(thinkTime)
	return &chaos{cluster: &cluster{rig: r}, desk: openDesk(r.standIn), random: rand.New(rand.NewPCG(seed, 0))}
}

func (c *chaos) settings() []string {
	return []string{"MODEL_KIND=http", "EVENTS_URL=" + c.url + "/events"}
}

func (c *chaos) startLoad(workers []*worker, seed uint64, appenders int) {
	c.load = newLoad(c.t, workers, seed)
	c.desk.load = c.load
	c.office = openBoxOffice(c.desk)
	c.load.addUsers(chaosUsers, 600*time.Millisecond, c.desk.waitFor)
	c.load.addAgents(appending, appenders)
	c.load.addAgents(replacing, appenders+1)
	c.load.addCommitters()
	c.awaitProgress()
}

func (c *chaos) endure(d disruption) {
	c.await(c.unhealthy) // One fault at a time, or two would cost the quorum.
	began := time.Now()
	c.t.Log(began.Format(time.TimeOnly), d.name)
	d.strike(c)
	ended := time.Now()
	c.awaitProgress()
	c.t.Logf("    lasted %.1f s, and all was moving %.1f s later", ended.Sub(began).Seconds(), time.Since(ended).Seconds())
}

// awaitProgress waits for every worker to serve every kind of request, and for a new reply in every conversation that is never paused.
func (c *chaos) awaitProgress() {
	c.t.Helper()
	since := time.Now()
	c.await(func() []string {
		missing, answered := c.load.idleSince(since), c.answeredSince(since)
		for user := range chaosUsers {
			if !answered[conversationOf(user)] && !slices.Contains(withPauses, conversationOf(user)) {
				missing = append(missing, "a reply to "+conversationOf(user))
			}
		}
		return missing
	})
}

// answeredSince has the conversations that got a reply which the model finished after then.
func (c *chaos) answeredSince(since time.Time) map[string]bool {
	answered := map[string]bool{}
	c.locked(func() {
		for _, r := range c.replies {
			if c.generated(r).After(since) {
				answered[r.Conversation] = true
			}
		}
	})
	return answered
}

func (c *chaos) judge() {
	c.load.stop()
	c.desk.handBack()
	c.desk.awaitFindings() // Only the observer can say which replies a pause has set aside.
	effects := c.office.settledEffects()
	time.Sleep(500 * time.Millisecond) // For what should not come.
	found := c.desk.awaitFindings()
	maps.Copy(found.broken, effects.broken)
	defer found.broken.fail(c.t)
	c.load.checkDocuments(found.broken)
	c.load.checkCommits(found.broken)
	c.t.Logf("%d messages, %d replies (%d overtaken), %d model calls, %d single writes, %d commits",
		found.messages, found.replies, found.overtaken, found.calls, c.load.writes, c.load.commits)
	c.t.Logf("%d seats, %d drafts after a refusal, %d wake-ups", effects.seats, effects.refusals, effects.wakeUps)
	if effects.seats == 0 || effects.wakeUps == 0 {
		c.t.Error("the run has had no seat or no wake-up to check")
	}
	records := c.desk.history().deskRecords
	c.t.Log(records)
	if records.isThin() {
		c.t.Error("the run has had no say, pause, claim or wait to check")
	}
	c.t.Logf("HTTP statuses, with 0 for no answer: %v", c.load.answers)
	c.t.Logf("%v; repeated %d", found.broken, found.repeats)
}
