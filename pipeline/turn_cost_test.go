package pipeline_test

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
)

// These are ceilings for a plain turn of three messages. Raise one only for a feature that is worth it to every turn.
const (
	turnRequests    = 11
	turnStoredBytes = 2300
	turnAllocations = 1060 // with those of the embedded server
)

func TestAPlainTurnStaysWithinItsCosts(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		const turns = 50
		bot := start(t, pipeline.Config{MaxPending: -1}) // That limit reads the counters of a random sample.
		play := func(prefix string) {
			for i := range turns {
				bot.Say(fmt.Sprint(prefix, i), "hello", "a table for two", "make it four")
			}
			for i := range turns {
				bot.Reply(fmt.Sprint(prefix, i))
			}
			synctest.Wait()
		}

		sent, err := bot.js.Conn().SubscribeSync(">")
		testkit.OK(t, err)
		testkit.OK(t, bot.js.Conn().Flush())
		play("a")
		if requests := countRequests(t, sent) / turns; requests > turnRequests {
			t.Errorf("a turn makes %d requests to NATS, and may make %d", requests, turnRequests)
		}
		testkit.OK(t, sent.Unsubscribe())

		account, err := bot.js.AccountInfo(t.Context())
		testkit.OK(t, err)
		if stored := (account.Store + account.Memory) / turns; stored > turnStoredBytes {
			t.Errorf("a turn stores %d bytes, and may store %d", stored, turnStoredBytes)
		}

		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		play("b")
		runtime.ReadMemStats(&after)
		if allocations := (after.Mallocs - before.Mallocs) / turns; allocations > allocationCeiling() {
			t.Errorf("a turn makes %d allocations, and may make %d", allocations, allocationCeiling())
		}
	})
}

// countRequests counts the writes and the direct reads that a subscription has seen, of those that wait for an answer.
func countRequests(t *testing.T, sent *nats.Subscription) (requests int) {
	t.Helper()
	seen, _, err := sent.Pending()
	testkit.OK(t, err)
	for range seen {
		msg := must(sent.NextMsgWithContext(t.Context()))
		isUpkeep := strings.HasPrefix(msg.Subject, "$JS.API.") && !strings.Contains(msg.Subject, ".GET.")
		if strings.HasPrefix(msg.Reply, nats.InboxPrefix) && !isUpkeep {
			requests++
		}
	}
	return requests
}

// allocationCeiling allows for the race detector, under which pools keep less.
func allocationCeiling() uint64 {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return turnAllocations * 3 / 2
	}
	return turnAllocations
}
