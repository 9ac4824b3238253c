package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
)

// linesPerDocument keeps a long run's cost level, since each version holds the whole document.
const linesPerDocument = 100

// load is users who chat and agents who write documents, each request through any worker.
type load struct {
	t         *testing.T
	workers   []*worker
	seeds     *rand.Rand
	running   context.Context
	cancel    context.CancelFunc
	actors    sync.WaitGroup
	waiters   sync.WaitGroup // They outlast the load, until they have their results or the test ends.
	lines     atomic.Int64
	commitIDs atomic.Int64

	mu              sync.Mutex
	documents       documentHistory
	writes, commits int
	refusedReceipts []string
	broken          breaches               // what a read has shown
	succeeded       map[activity]time.Time // when the last one began
	answers         map[int]int            // by HTTP status
}

type activity struct {
	worker *worker
	kind   requestKind
}

type requestKind string

const (
	saying     requestKind = "a message"
	appending  requestKind = "an append"
	replacing  requestKind = "a compare-and-set"
	committing requestKind = "a commit"
)

func newLoad(t *testing.T, workers []*worker, seed uint64) *load {
	l := &load{
		t: t, workers: workers, seeds: rand.New(rand.NewPCG(seed, 1)),
		documents: documentHistory{}, broken: breaches{}, succeeded: map[activity]time.Time{}, answers: map[int]int{},
	}
	l.running, l.cancel = context.WithCancel(t.Context())
	t.Cleanup(l.waiters.Wait)
	t.Cleanup(l.stop)
	return l
}

func (l *load) stop() {
	l.cancel()
	l.actors.Wait()
}

func (l *load) worker(name string) *worker {
	return l.workers[slices.IndexFunc(l.workers, func(w *worker) bool { return w.name == name })]
}

func (l *load) locked(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

// repeat calls step with one worker after another, until the load stops.
func (l *load) repeat(longestGap time.Duration, step func(*worker)) {
	random := rand.New(rand.NewPCG(l.seeds.Uint64(), 0))
	l.actors.Go(func() {
		for {
			step(l.workers[random.IntN(len(l.workers))])
			select {
			case <-time.After(time.Duration(random.Int64N(int64(longestGap)))):
			case <-l.running.Done():
				return
			}
		}
	})
}

// record reports whether a request succeeded.
func (l *load) record(a activity, began time.Time, status int) bool {
	ok := status/100 == 2
	l.locked(func() {
		if l.answers[status]++; ok && began.After(l.succeeded[a]) {
			l.succeeded[a] = began
		}
	})
	return ok
}

func conversationOf(user int) string { return fmt.Sprint("u", user) }

// addUsers has each send a message again, under the same id, until it is accepted. It calls announce before a message's first try.
func (l *load) addUsers(users int, longestGap time.Duration, announce func(message)) {
	for user := range users {
		sent, isNew := 0, true
		l.repeat(longestGap, func(w *worker) {
			m := message{conversationOf(user), fmt.Sprint("m", sent)}
			if isNew {
				announce(m)
			}
			began := time.Now()
			isNew = l.record(activity{w, saying}, began, w.trySay(m.conversation, m.id))
			if isNew {
				sent++
			}
		})
	}
}

// write is a request that adds one line to a document.
type write struct {
	path, line   string
	method, body string
	header       http.Header
}

// addAgents has them contend for the same documents.
func (l *load) addAgents(kind requestKind, agents int) {
	const longestGap = 200 * time.Millisecond
	for range agents {
		var unsettled *write
		l.repeat(longestGap, func(w *worker) {
			if unsettled == nil {
				unsettled = l.compose(w, kind)
			}
			if unsettled != nil && l.send(activity{w, kind}, *unsettled) {
				unsettled = nil
			}
		})
	}
}

// compose returns nil if the document could not be read.
func (l *load) compose(w *worker, kind requestKind) *write {
	n := l.lines.Add(1)
	path, line := fmt.Sprint("/v1/docs/list-", n/linesPerDocument), fmt.Sprintln(n)
	if kind == replacing && n%2 == 0 {
		path += "-without-appends" // An append always wins, so on a slow machine no other write would.
	}
	header := http.Header{"Idempotency-Key": {fmt.Sprint(n)}}
	if kind == appending {
		return &write{path, line, "PATCH", fmt.Sprintf(`{"append":%q}`, line), header}
	}
	switch base := w.rig.request("GET", w.url+path, "", http.Header{}); base.status {
	case http.StatusOK:
		l.locked(func() { l.documents.saw(path, base.body) })
		header.Set("If-Match", base.etag)
		return &write{path, line, "PUT", base.body + line, header}
	case http.StatusNotFound:
		header.Set("If-None-Match", "*")
		return &write{path, line, "PUT", line, header}
	}
	return nil
}

// send reports whether the write is settled. If not it may have landed, and must go again under its key.
func (l *load) send(a activity, wr write) (settled bool) {
	began := time.Now()
	status, content := a.worker.call(wr.method, wr.path, wr.body, wr.header)
	switch {
	case l.record(a, began, status):
		l.locked(func() {
			l.writes++
			l.documents.saw(wr.path, wr.line)
			l.documents.saw(wr.path, content)
		})
	case status == 0, status == http.StatusServiceUnavailable:
		return false
	case status != http.StatusPreconditionFailed && status != http.StatusNotFound:
		l.t.Errorf("%s of %s got %d: %s", a.kind, wr.path, status, content)
	}
	return true
}

// idleSince lists the kinds of request that a worker has not served since then.
func (l *load) idleSince(since time.Time) (idle []string) {
	l.locked(func() {
		for _, w := range l.workers {
			for _, kind := range []requestKind{saying, appending, replacing, committing} {
				if l.succeeded[activity{w, kind}].Before(since) {
					idle = append(idle, fmt.Sprint(kind, " through ", w.name))
				}
			}
		}
	})
	return idle
}

// checkDocuments is for after the load has stopped.
func (l *load) checkDocuments(broken breaches) {
	final := map[string]string{}
	for path := range l.documents {
		reader := l.workers[len(final)%len(l.workers)]
		testkit.Eventually(l.t, "a read of "+path, func() bool {
			status, content := reader.call("GET", path, "", http.Header{})
			if status == http.StatusOK {
				final[path] = content
			}
			return status == http.StatusOK || status == http.StatusNotFound
		})
	}
	l.documents.check(final, broken)
}
