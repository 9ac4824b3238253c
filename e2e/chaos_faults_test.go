package e2e

import (
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/testkit"
)

const (
	// pastTheLease lets other workers take a turn over before its holder is back.
	pastTheLease = 3 * time.Second
	// underNewLeaders lets the streams move on before their old leader is back.
	underNewLeaders = time.Second
)

// disruption is a fault. Its strike returns once its cause is gone, and does not wait for recovery.
type disruption struct {
	name   string
	strike func(*chaos)
}

var killBooker = disruption{"kill -9 a worker as it writes a seat", func(c *chaos) { c.restartLater(c.strikeBooker(syscall.SIGKILL)) }}

// disruptions strike in every run. They take away a worker, the leader and everything.
var disruptions = []disruption{
	killBooker,
	{"partition the leader", (*chaos).partitionLeader},
	{"kill -9 everything", (*chaos).killEverything},
}

// fullDisruptions join them in a full run. Each is another way to lose the leader, or has a test of its own.
var fullDisruptions = []disruption{
	{"freeze a worker", (*chaos).freezeWorker},
	{"kill -9 the leader", (*chaos).killLeader},
	{"freeze the leader", (*chaos).freezeLeader},
	{"fill the storage", (*chaos).fillStorage},
}

// nextCall waits for a model call that has not begun yet.
func (c *chaos) nextCall() modelCall {
	var next int
	c.locked(func() { next = len(c.calls) })
	return c.call(next)
}

// busyWorker is in the middle of a turn.
func (c *chaos) busyWorker() *worker {
	name := c.nextCall().worker
	// The turn may be anywhere from its model call to its receipt.
	time.Sleep(time.Duration(c.random.Int64N(int64(thinkTime + thinkTime/4))))
	return c.load.worker(name)
}

// strikeBooker signals a worker that has just sent a seat's batch, and so has yet to store the
// reply. That gap is too short for a random time to hit. Subscribers see what is published to a stream.
func (c *chaos) strikeBooker(signal syscall.Signal) *worker {
	conn := c.dial(c.nodes[0])
	defer conn.Close()
	writes, err := conn.SubscribeSync("turngate.doc.seats.>")
	testkit.OK(c.t, err)
	write, err := writes.NextMsg(testkit.Patience)
	testkit.OK(c.t, err)
	seats := strings.Fields(string(write.Data))
	call, err := strconv.Atoi(seats[len(seats)-1])
	testkit.OK(c.t, err)
	w := c.load.worker(c.call(call).worker)
	w.signal(signal)
	return w
}

func (c *chaos) freezeBooker() {
	w := c.strikeBooker(syscall.SIGSTOP)
	time.Sleep(pastTheLease)
	w.signal(syscall.SIGCONT)
}

func (c *chaos) killWorker() { c.restartLater(c.busyWorker()) }

func (c *chaos) restartLater(w *worker) {
	w.kill()
	time.Sleep(pastTheLease)
	w.start()
}

func (c *chaos) freezeWorker() {
	w := c.busyWorker()
	w.signal(syscall.SIGSTOP)
	time.Sleep(pastTheLease)
	w.signal(syscall.SIGCONT)
}

func (c *chaos) killLeader() {
	leader := c.leader()
	leader.kill()
	c.awaitSuccessors(leader)
	time.Sleep(underNewLeaders)
	leader.start()
}

func (c *chaos) freezeLeader() {
	leader := c.leader()
	leader.signal(syscall.SIGSTOP)
	c.awaitSuccessors(leader)
	time.Sleep(underNewLeaders)
	leader.signal(syscall.SIGCONT)
}

func (c *chaos) killEverything() {
	var all []*process
	for _, n := range c.nodes {
		all = append(all, n.process)
	}
	for _, w := range c.load.workers {
		all = append(all, w.process)
	}
	c.nextCall()
	for _, p := range all {
		p.signal(syscall.SIGKILL)
	}
	for _, p := range all {
		p.kill()
	}
	for _, p := range all {
		p.start()
	}
}

// partitionLeader proves the cut: the peers elect others, and what a client
// publishes on the old leader reaches neither of them.
func (c *chaos) partitionLeader() {
	leader := c.leader()
	inside := c.dial(leader)
	defer inside.Close()
	var probes []*nats.Subscription
	for _, peer := range c.peersOf(leader) {
		outside := c.dial(peer)
		defer outside.Close()
		probes = append(probes, c.provenProbe(inside, outside))
	}

	c.network.isolate(leader.name)
	defer c.network.heal()
	for _, probe := range probes {
		testkit.OK(c.t, inside.Publish(probe.Subject, []byte("cut")))
	}
	c.awaitSuccessors(leader)
	time.Sleep(underNewLeaders)

	testkit.OK(c.t, inside.FlushTimeout(testkit.Patience))
	for _, probe := range probes {
		for msg, err := probe.NextMsg(time.Millisecond); err == nil; msg, err = probe.NextMsg(time.Millisecond) {
			if len(msg.Data) > 0 {
				c.t.Fatal("a message crossed the partition")
			}
		}
	}
}

// provenProbe is a subscription that has been reached, by empty messages.
func (c *chaos) provenProbe(publisher, subscriber *nats.Conn) *nats.Subscription {
	probe, err := subscriber.SubscribeSync(nats.NewInbox())
	testkit.OK(c.t, err)
	testkit.Eventually(c.t, "a message to cross a route", func() bool {
		testkit.OK(c.t, publisher.Publish(probe.Subject, nil))
		_, err := probe.NextMsg(50 * time.Millisecond)
		return err == nil
	})
	return probe
}

// fillStorage holds the model's answers until there is no room, so that there
// are outcomes that cannot be written.
func (c *chaos) fillStorage() {
	held := make(chan time.Time)
	c.locked(func() { c.think = func(modelCall) <-chan time.Time { return held } })
	c.nextCall()
	c.changeLimit(ampleStorage, fullStorage)
	c.await(c.notRefusing)

	released := time.Now()
	c.thinkFor(thinkTime)
	close(held)
	time.Sleep(time.Second)
	if answered := c.answeredSince(released); len(answered) > 0 {
		c.t.Fatalf("the storage is full, yet these got replies: %v", answered)
	}
	c.changeLimit(fullStorage, ampleStorage)
}

// notRefusing sends writes that do no harm if they are accepted.
func (c *chaos) notRefusing() (missing []string) {
	for _, w := range c.load.workers {
		for path, body := range map[string]string{
			"/v1/conversations/probe/messages": `{"id":"probe","text":"probe","context":true}`,
			"/v1/gate/create":                  `{"path":"probe","content":"probe"}`,
		} {
			if status, answer := w.call("POST", path, body, http.Header{}); status != http.StatusServiceUnavailable || !strings.Contains(answer, "full") {
				missing = append(missing, w.name+" to refuse "+path+" for lack of room")
			}
		}
	}
	return missing
}
