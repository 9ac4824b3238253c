package stream_test

import (
	"testing"

	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/testkit"
)

func TestAScanOfOldEntriesReadsFewNewerOnes(t *testing.T) {
	t.Parallel()
	const entries, forRequests = 100, 10
	js := testkit.Connect(t, testkit.Server(t))
	streamOf(t, js, entries, nil)
	for _, old := range []uint64{0, 1, 30} {
		firstNewer, err := stream.AskLeader(t.Context(), js, "LOG", stream.Query{Seq: old + 1})
		testkit.OK(t, err)
		before := js.Conn().Stats().InMsgs
		var visited uint64
		testkit.OK(t, stream.ScanBefore(t.Context(), js, "LOG", firstNewer.Time, func(stream.Stored) { visited++ }))
		if received := js.Conn().Stats().InMsgs - before; visited != old || received > old+forRequests {
			t.Errorf("with %d old entries, it visited %d, and received %d messages", old, visited, received)
		}
	}
}
