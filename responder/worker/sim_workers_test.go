package worker_test

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/store"
	"github.com/turngate/turngate/internal/store/embedded"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/testkit"
)

const (
	quickWorkerSeeds = nonStopEvery
	fullWorkerSeeds  = 24
	manyWorkerSeeds  = 200
	simLeaseTTL      = 4 * time.Second
	simNamespace     = names.Namespace(names.Default)
	// Every so many seeds, one has no faults and a person who never pauses.
	nonStopEvery = 8
)

var simConversations = []names.Key{"ann", "bob", "cat", "dan"}

func TestSimulatedWorkers(t *testing.T) {
	seen := coverage{}
	for seed := range seeds(testkit.Size[uint64](quickWorkerSeeds, fullWorkerSeeds)) {
		passed := t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			testkit.Bubble(t, func(t *testing.T) { playWorkers(t, seed, noSabotage, seen).conclude(t, seed) })
		})
		if !passed {
			return
		}
	}
	t.Logf("came across %v", seen)
	if *seedCount == 0 && testkit.Full() || *seedCount >= manyWorkerSeeds {
		seen.expect(t, 3, commonEvents, faultEvents(workerFaults), eventNames{"fault": {string(lostAlarms)}, "outcome": {"bounded"}, "delivery": {"parked"}})
	}
	if *seedCount >= manyWorkerSeeds {
		seen.expect(t, 3, rareEvents)
	}
}

// TestSabotageOfWorkersIsCaught puts each mistake into a port, so that the product has no switch for it.
func TestSabotageOfWorkersIsCaught(t *testing.T) {
	for sabotage, name := range map[sabotage]string{documentsBeforePrepare: "documents are written before the prepare", noDecisionEntry: "a batch has no decision"} {
		caught := false
		for seed := uint64(2); !caught && seed < manyWorkerSeeds; seed++ {
			testkit.Bubble(t, func(t *testing.T) {
				violations := playWorkers(t, seed, sabotage, coverage{}).violations
				caught = slices.ContainsFunc(violations, func(v string) bool { return strings.HasPrefix(v, string(promiseWhole)) })
			})
		}
		if !caught {
			t.Errorf("no seed shows that %s", name)
		}
	}
}

// workerWorld is real workers on a real NATS server, with the people who talk to them.
type workerWorld struct {
	t         *testing.T
	server    *embedded.Server
	store     *store.Store // on a connection that no fault touches
	documents *gate.Gate   // likewise
	reader    *journal.Reader
	receivers []receiverKind
	modelTime time.Duration // at most
	nonStop   bool
	sabotage  sabotage
	running   sync.WaitGroup

	// mu guards all below. It is held through each write to a log, so the checkers hear of an entry
	// before anything that follows from it. Its holder must not sleep: a bubble's clock stands still while a goroutine waits for a mutex.
	mu sync.Mutex
	*schedule
	chats   []*simChat
	workers []*simWorker
	started int // workers
	planned int // actions that have not finished
}

// simChat is one conversation.
type simChat struct {
	*checker
	key  names.Key
	said int
	// parked is the last entry that a worker had read when it set an alarm for a reply.
	parked uint64
	tail   uint64 // the last entry that the checker has
}

// playWorkers runs the schedule of a seed, which ends with a healthy phase. The seed fixes the
// settings and what people say. The faults also depend on the order of goroutines, so they vary from run to run.
func playWorkers(t *testing.T, seed uint64, sabotage sabotage, seen coverage) *schedule {
	w := &workerWorld{t: t, sabotage: sabotage, schedule: newSchedule(seed, seen, &strings.Builder{}), nonStop: seed%nonStopEvery == 0}
	w.now, w.sharesModel = time.Now, true
	if sabotage != noSabotage { // Most seeds would need many schedules to come to it.
		w.effectOdds, w.odds[unseenDecision] = 0.8, 0.4
	}
	w.policy.Adaptive = seed%4 == 1
	w.startNATS()
	w.createDocuments()
	w.locked(w.compose)
	waking, stopWaking := context.WithCancel(context.Background())
	if !w.nonStop {
		w.running.Go(func() { w.keepWaking(waking) })
	}
	settled := w.awaitRest()
	stopWaking()
	settled = settled && w.awaitRest() // A clock that was out of date may just have recalled a conversation.
	w.locked(func() {
		for _, worker := range w.workers {
			worker.shutDown()
		}
	})
	w.running.Wait()
	if !settled {
		w.chats[0].fail(promiseKept, "the schedule does not settle")
	}
	for _, c := range w.chats {
		w.readDocument(c)
		c.settled()
	}
	return w.schedule
}

func (w *workerWorld) startNATS() {
	var err error
	w.server, err = embedded.Start(embedded.Config{Dir: w.t.TempDir(), Sync: time.Hour}, slog.New(slog.DiscardHandler))
	testkit.OK(w.t, err)
	w.t.Cleanup(func() { testkit.OK(w.t, w.server.Close()) })
	w.store, err = w.connect()
	testkit.OK(w.t, err)
	w.t.Cleanup(w.store.JetStream().Conn().Close)
	w.reader, err = w.store.Log().NewReader()
	testkit.OK(w.t, err)
}

func (w *workerWorld) connect() (*store.Store, error) {
	conn, err := nats.Connect("", w.server.ClientOptions()...)
	if err != nil {
		return nil, err
	}
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	config := store.Config{Namespace: simNamespace, Replicas: 1, DedupeWindow: time.Minute, AckWait: simLeaseTTL}
	return store.Open(context.Background(), js, config, slog.New(slog.DiscardHandler))
}

func (w *workerWorld) compose() {
	w.modelTime = pick(w.schedule, 300*time.Millisecond, 1500*time.Millisecond, 3*time.Second)
	w.receivers = slices.Concat([]receiverKind{{"stream", 1}}, pick(w.schedule,
		[]receiverKind{{"webhook", 1}}, []receiverKind{{"chat", 3}}, []receiverKind{{"chat", 2}, {"webhook", 1}},
	))
	for _, key := range simConversations {
		w.chats = append(w.chats, &simChat{key: key, checker: &checker{schedule: w.schedule, conversation: string(key), receivers: w.receivers}})
	}
	if w.nonStop {
		w.planNonStop()
	} else {
		w.planBursts()
	}
	w.note("setup", "%+v, model %v, receivers %v", w.policy, w.modelTime, w.receivers)
	for range pick(w.schedule, 2, 3) {
		w.startWorker()
	}
}

// planBursts plans input of every kind, and faults for as long as it lasts.
func (w *workerWorld) planBursts() {
	const length = 25 * time.Second
	for _, c := range w.chats {
		for at := w.upTo(time.Second); at < length; at += w.upTo(pick(w.schedule, 100*time.Millisecond, 2*time.Second, 6*time.Second)) {
			w.planInput(at, c, w.anyInput(&c.said))
		}
	}
	w.planFaults(length + w.upTo(simLeaseTTL))
}

// planNonStop types for longer than a reply may take, with gaps around the window's length.
func (w *workerWorld) planNonStop() {
	w.odds = nil
	w.policy.MaxDiscards = max(w.policy.MaxDiscards, 0)
	// The bound is the promise's, plus the time that the store and the receivers take. With a model
	// that is slower than MAX_WAIT, the turn before may also outlast a message's first window.
	const overhead = 100 * time.Millisecond
	bound := time.Duration(w.policy.MaxDiscards+1)*(w.policy.MaxWait+w.modelTime+overhead) + max(0, w.modelTime-w.policy.MaxWait)
	for _, c := range w.chats {
		c.bound = bound
		longestGap := pick(w.schedule, w.policy.Quiet, w.policy.Quiet+w.modelTime)
		for at := w.upTo(time.Second); at < bound+2*time.Second; at += longestGap/2 + w.upTo(longestGap/2) {
			if c.said > 0 && w.chance(0.3) {
				w.planInput(at, c, journal.Control{Kind: journal.Typing})
			} else {
				w.planInput(at, c, nextMessage(&c.said))
			}
		}
	}
}

func (w *workerWorld) planInput(wait time.Duration, c *simChat, body journal.Body) {
	w.after(wait, func() { w.publish(c, body) })
}

func (w *workerWorld) publish(c *simChat, body journal.Body) {
	msg, err := w.store.Log().Encode(c.key, body, "")
	w.expectOK(err)
	_, err = stream.Publish(context.Background(), w.store.JetStream(), msg)
	w.expectOK(err)
	w.readBack(c)
}

// readBack gives the checker the entries that it lacks, as NATS has stored them.
func (w *workerWorld) readBack(c *simChat) {
	page, err := w.reader.Read(context.Background(), c.key, c.tail+1)
	w.expectOK(err)
	for _, entry := range page.Entries {
		switch entry.Body.(type) {
		case journal.Prepare, journal.Outcome, journal.Discard:
			w.readDocument(c)
		}
		c.stored(entry)
		c.tail = entry.Seq
	}
}

// list shows a failure to an operator, who may retry it, and gives up if that is refused.
func (w *workerWorld) list(c *simChat, failure uint64) {
	c.listed = append(c.listed, failure)
	if w.healthy() || w.chance(0.2) {
		return
	}
	operator, err := admin.New(operatorClient{w.store.JetStream(), w, c}, string(simNamespace))
	w.expectOK(err)
	// A retry may wait for a turn to end, so it takes the lock only for its writes.
	w.afterUnlocked(w.upTo(simLeaseTTL), func() {
		err := operator.Retry(context.Background(), c.conversation, failure)
		w.locked(func() { w.note(c.conversation, "an operator has retried #%d: %v", failure, err) })
	})
}

// operatorClient shows the checker of one conversation what an operator writes.
type operatorClient struct {
	jetstream.JetStream
	world *workerWorld
	chat  *simChat
}

func (o operatorClient) PublishMsg(ctx context.Context, msg *nats.Msg, options ...jetstream.PublishOpt) (ack *jetstream.PubAck, err error) {
	o.world.locked(func() {
		ack, err = o.JetStream.PublishMsg(ctx, msg, options...)
		o.world.readBack(o.chat)
	})
	return ack, err
}

// awaitRest waits until nothing is planned, no wake-up or reply waits, and every entry is acknowledged, and reports whether that came about.
func (w *workerWorld) awaitRest() (rests bool) {
	for deadline := time.Now().Add(10 * time.Minute); !rests && time.Now().Before(deadline); {
		time.Sleep(time.Second)
		w.locked(func() {
			if w.planned == 0 && !slices.ContainsFunc(w.chats, func(c *simChat) bool { return c.present.wake != "" }) {
				info, err := w.store.Consumer().Info(context.Background())
				w.expectOK(err)
				// This asks the log alone, since a deleted bucket may not be back yet.
				parked, countErr := stream.CountSubjects(context.Background(), w.store.JetStream(), simNamespace.ChatStream(), simNamespace.Parked(names.Any))
				w.expectOK(countErr)
				rests = err == nil && parked == 0 && info.NumAckPending == 0 && info.NumPending == 0
			}
		})
	}
	return rests
}

func (w *workerWorld) chat(key names.Key) *simChat {
	return w.chats[slices.IndexFunc(w.chats, func(c *simChat) bool { return c.key == key })]
}

func (w *workerWorld) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// after plans an action, which runs under the lock. The caller holds the lock.
func (w *workerWorld) after(wait time.Duration, action func()) {
	w.afterUnlocked(wait, func() { w.locked(action) })
}

// afterUnlocked plans an action that runs without the lock, and so may sleep. The caller holds the lock.
func (w *workerWorld) afterUnlocked(wait time.Duration, action func()) {
	w.planned++
	w.running.Go(func() {
		time.Sleep(wait)
		action()
		w.locked(func() { w.planned-- })
	})
}

// expectOK fails the schedule on an error of the simulation's own. The caller holds the lock.
func (w *workerWorld) expectOK(err error) {
	if err != nil {
		w.chats[0].fail(promiseKept, "NATS fails with no fault put in: %v", err)
	}
}
