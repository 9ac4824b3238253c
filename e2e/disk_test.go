package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
)

func TestFailedWritesNeedNoRestart(t *testing.T) {
	besideChaos(t)
	r, addr := newRig(t), testkit.FreeAddr(t)
	release := r.holdFirstCall()
	w := r.serve("NATS_ADDR=" + addr)
	w.say("ann", "before")
	r.call(0)

	mend := w.failWrites()
	if status := w.trySay("bob", "during"); status != http.StatusServiceUnavailable {
		t.Errorf("a message that could not be written got %d", status)
	}
	release()
	if status, why := w.call("GET", "/readyz", "", http.Header{}); status != http.StatusServiceUnavailable || !strings.Contains(why, "disk") {
		t.Fatalf("/readyz says %d %s", status, why)
	}
	mend()

	w.ready().say("bob", "during")
	if got := r.audit(); got.replies != 2 {
		t.Errorf("got %+v", got)
	}
	testkit.Connect(t, addr)
	w.expectLosses()
}

// settle waits until every turn is over and acknowledged.
func (w *worker) settle() {
	w.t.Helper()
	testkit.Eventually(w.t, "an empty backlog", func() bool { return w.report().Backlog == 0 })
}

// answerHeld has conversations answered, and returns how long the chat block was before their outcomes.
func answerHeld(r *rig, w *worker, dataDir string, conversations int) (block string, size int64) {
	held := make(chan time.Time)
	r.locked(func() { r.think = func(modelCall) <-chan time.Time { return held } })
	for i := range conversations {
		w.say(conversationOf(i), "a")
	}
	block = lastBlock(r.t, dataDir, chatStream)
	size = sizeOf(r.t, block)
	close(held)
	w.settle()
	// NATS writes the consumer's state a moment later.
	time.Sleep(300 * time.Millisecond)
	return block, size
}

// expectAnswered waits until each conversation has ended its turn in the log.
func (w *worker) expectAnswered(conversations int) {
	w.t.Helper()
	for i := range conversations {
		testkit.Eventually(w.t, "an outcome in "+conversationOf(i), func() bool {
			_, timeline := w.call("GET", "/v1/conversations/"+conversationOf(i), "", http.Header{})
			return strings.Contains(timeline, `"replied"`)
		})
	}
	w.settle()
}

func TestMessagesWhoseOutcomesWereCutOffAreAnswered(t *testing.T) {
	t.Parallel()
	const conversations = 5
	t.Run("embedded", func(t *testing.T) {
		besideChaos(t)
		r, dir := newRig(t), t.TempDir()
		w := r.serve("SYNC=1s", "DATA_DIR="+dir)
		block, size := answerHeld(r, w, dir, conversations)
		w.kill()
		testkit.OK(t, os.Truncate(block, size+10))
		w.start()
		w.ready().expectAnswered(conversations)
		w.expectLosses(chatStream)
	})
	t.Run("outside, before a start", func(t *testing.T) {
		besideChaos(t)
		r := newRig(t).outside(1)
		w, node := r.serve(), r.nodes[0]
		block, size := answerHeld(r, w, node.dataDir(), conversations)
		w.kill()
		node.kill()
		testkit.OK(t, os.Truncate(block, size))
		node.start()
		w.start()
		w.ready().expectAnswered(conversations)
		w.expectLosses(chatStream)
	})
	t.Run("outside, under two workers", func(t *testing.T) {
		besideChaos(t)
		r := newRig(t).outside(1)
		w, other, node := r.serve(), r.serve(), r.nodes[0]
		block, size := answerHeld(r, w, node.dataDir(), conversations)
		w.appendLine("first")
		documents := lastBlock(t, node.dataDir(), documentStream)
		kept := sizeOf(t, documents)
		lost := w.appendLine("second")
		node.kill()
		testkit.OK(t, os.Truncate(block, size))
		testkit.OK(t, os.Truncate(documents, kept+10))
		node.start()
		if next := w.appendLine("third"); next <= lost {
			t.Errorf("version %d was lost, and the next is %d", lost, next)
		}
		other.say(conversationOf(conversations), "new")
		other.expectAnswered(conversations + 1)
		other.expectLosses(chatStream, documentStream)
	})
}

// A counter that names an earlier outcome would have the next turn skip the pause that came after it.
func TestCountersThatWentBackAreNotTrusted(t *testing.T) {
	besideChaos(t)
	r := newRig(t).outside(1)
	w, node := r.serve(), r.nodes[0]
	w.say("ann", "a")
	w.settle()
	block := lastBlock(t, node.dataDir(), counterStream)
	size := sizeOf(t, block)
	if status, body := w.call("POST", "/v1/conversations/ann/pause", "{}", http.Header{}); status/100 != 2 {
		t.Fatalf("the pause got %d %s", status, body)
	}
	w.settle()
	w.kill()
	node.signal(syscall.SIGINT)
	node.exitCode()
	testkit.OK(t, os.Truncate(block, size))
	node.start()
	w.start()
	w.ready().say("ann", "b")
	w.settle()
	if replies := r.deliveries(); len(replies) != 1 {
		t.Errorf("a paused conversation was answered: %+v", replies)
	}
	w.expectLosses()
}

// appendLine appends a line to one document, and returns its version.
func (w *worker) appendLine(line string) (version uint64) {
	w.t.Helper()
	testkit.Eventually(w.t, "a write", func() bool {
		res := w.rig.request("PATCH", w.url+"/v1/docs/list", fmt.Sprintf(`{"append":%q}`, line+"\n"), http.Header{})
		if res.status == http.StatusNotFound {
			res = w.rig.request("PUT", w.url+"/v1/docs/list", line+"\n", http.Header{"If-None-Match": {"*"}})
		}
		version, _ = strconv.ParseUint(strings.Trim(res.etag, `"`), 10, 64)
		return res.status/100 == 2
	})
	return version
}

func TestAFlippedBitIsReportedAndNoVersionComesRoundAgain(t *testing.T) {
	besideChaos(t)
	r, dir := newRig(t), t.TempDir()
	w := r.serve("DATA_DIR=" + dir)
	var last uint64
	for i := 1; i <= 100; i++ {
		last = w.appendLine(fmt.Sprint("line ", i))
	}
	w.kill()
	flip(t, lastBlock(t, dir, documentStream), "line 10")

	for range 2 { // The report outlasts a restart.
		logged := len(w.output())
		w.start()
		w.ready().expectLosses(documentStream)
		if l := w.losses()[0]; l.Entries == 0 || !strings.Contains(l.Description, "damage") || !strings.Contains(l.Advice, "restore") {
			t.Errorf("the loss is %+v", l)
		}
		text, _ := w.command("status").Output()
		_, metrics := w.call("GET", "/metrics", "", http.Header{})
		for said, want := range map[string]string{
			w.output()[logged:]: `"level":"ERROR","msg":"stored data has been lost"`,
			string(text):        "DATA LOST       TURNGATE_DOCS lost",
			metrics:             fmt.Sprint("turngate_lost_entries ", w.losses()[0].Entries),
		} {
			if !strings.Contains(said, want) {
				t.Errorf("%q is not in:\n%s", want, said)
			}
		}
		before := last
		if last = w.appendLine("more"); last <= before {
			t.Errorf("version %d came after %d", last, before)
		}
		w.kill()
	}
}

func TestNoVersionComesRoundAgainAfterACutThatLeavesNoTrace(t *testing.T) {
	besideChaos(t)
	r, dir, addr := newRig(t), t.TempDir(), testkit.FreeAddr(t)
	w := r.serve("DATA_DIR="+dir, "SYNC=1h", "NATS_ADDR="+addr)
	lost := w.appendLine("first")
	w.kill()
	testkit.OK(t, os.Truncate(lastBlock(t, dir, documentStream), 0))
	w.start()
	if next := w.ready().appendLine("second"); next <= lost {
		t.Errorf("version %d was lost, and the next is %d", lost, next)
	}

	// This is what the docs tell an operator to do after a restore.
	_, err := testkit.Connect(t, addr).Publish(t.Context(), "$KV.turngate_counters.storage.losses", []byte(`{"versions": 25000}`))
	testkit.OK(t, err)
	testkit.Eventually(t, "a version above that", func() bool {
		time.Sleep(100 * time.Millisecond)
		return w.appendLine("restored") > 25000
	})
}

func TestVersionsAreSkippedInAStoreThatIsNearlyFull(t *testing.T) {
	besideChaos(t)
	r := newRig(t)
	w := r.serve("SYNC=1s", "MAX_STORAGE_MB=2", "HISTORY_BYTES=1000")
	for n := 0; r.request("PUT", fmt.Sprint(w.url, "/v1/docs/", n), strings.Repeat("x", 20_000), http.Header{"If-None-Match": {"*"}}).status == http.StatusCreated; n++ {
		continue
	}
	w.kill()
	w.start()
	testkit.Eventually(t, "a purge", func() bool { return w.status("POST", "/v1/purge/0", "")/100 == 2 })
}

func TestAMessageThatIsDamagedAfterACleanStopIsReported(t *testing.T) {
	besideChaos(t)
	r, dir := newRig(t), t.TempDir()
	r.holdFirstCall()
	w := r.serve("DATA_DIR="+dir, "DRAIN_TIMEOUT=1ms")
	w.say("ann", "damaged")
	r.call(0)
	w.say("bob", "sound")
	w.signal(syscall.SIGTERM)
	w.exitCode()
	flip(t, lastBlock(t, dir, chatStream), `"text"`)
	w.start()
	testkit.Eventually(t, "the report", func() bool { return len(w.losses()) == 1 })
}
