package store

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/store/loss"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/testkit"
)

// inProcess starts a server with no listener, for a test on the fake clock.
func inProcess(t *testing.T, limits server.JetStreamAccountLimits) jetstream.JetStream {
	node := testkit.Node(t, &server.Options{DontListen: true, JetStream: true, StoreDir: t.TempDir(), NoSigs: true})
	limits.MaxMemory, limits.MaxStreams, limits.MaxConsumers, limits.MaxAckPending = -1, -1, -1, -1
	testkit.OK(t, node.GlobalAccount().UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{"": limits}))
	t.Cleanup(testkit.Settle)
	return testkit.Connect(t, "", nats.InProcessServer(node))
}

func watchFor(stores int) *Watch {
	watch := NewWatch()
	watch.Expect(stores)
	return watch
}

// running returns a store that runs until the test ends.
func running(t *testing.T, js jetstream.JetStream, watch *Watch, ns names.Namespace) *Store {
	t.Helper()
	config := Config{Namespace: ns, Replicas: 1, DedupeWindow: time.Minute, AckWait: time.Minute, Watch: watch}
	s, err := Open(t.Context(), js, config, slog.New(slog.DiscardHandler))
	testkit.OK(t, err)
	var run sync.WaitGroup
	run.Go(func() { _ = s.Run(t.Context()) })
	t.Cleanup(run.Wait)
	testkit.Settle()
	return s
}

// atRest returns a store whose turn to survey never comes.
func atRest(t *testing.T, js jetstream.JetStream) *Store {
	t.Helper()
	watch := watchFor(2)
	watch.turns.Stop()
	s := running(t, js, watch, names.Default)
	awaitRest(t, s)
	return s
}

func awaitRest(t *testing.T, s *Store) {
	t.Helper()
	time.Sleep(5 * surveyEvery)
	testkit.Settle()
	if s.Resting() == nil {
		t.Fatal("a store with no work is not at rest")
	}
}

func writeDocument(t *testing.T, s *Store, size int) {
	t.Helper()
	_, err := s.js.Publish(t.Context(), s.Namespace().Document("notes"), make([]byte, size))
	testkit.OK(t, err)
}

func TestWhatWasLostDuringARestIsFoundBeforeAnyWork(t *testing.T) {
	for name, work := range map[string]func(*Store){
		"input":   func(s *Store) { _ = s.Charge(1) },
		"a turn":  func(s *Store) { s.Floor() },
		"a sweep": func(s *Store) { s.AckFloor() },
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Bubble(t, func(t *testing.T) {
				js := inProcess(t, server.JetStreamAccountLimits{MaxStore: -1})
				s := atRest(t, js)
				writeDocument(t, s, 1) // It does not pass through the store, which must still note it.
				awaitRest(t, s)
				testkit.OK(t, js.DeleteStream(t.Context(), s.Namespace().DocumentStream()))
				work(s)
				if lost, err := loss.Recent(t.Context(), s.Log()); err != nil || len(lost) != 1 {
					t.Errorf("the losses are %v, %v; want the documents", lost, err)
				}
			})
		})
	}
}

func TestAnotherWorkersWorkEndsARest(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		js := inProcess(t, server.JetStreamAccountLimits{MaxStore: -1})
		s, other := atRest(t, js), atRest(t, js)
		ended := s.Resting()
		_, err := js.Publish(t.Context(), s.Namespace().Chat("ann"), []byte("{}"))
		testkit.OK(t, err)
		other.Stir()
		testkit.Receive(t, ended)
	})
}

func TestStoresAtRestTakeTurnsToSurvey(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		js, watch := inProcess(t, server.JetStreamAccountLimits{MaxStore: -1}), watchFor(3)
		var stores []*Store
		for _, ns := range []names.Namespace{"a", "b", "c"} {
			stores = append(stores, running(t, js, watch, ns))
		}
		time.Sleep(5 * surveyEvery)
		testkit.Settle()
		for _, s := range stores {
			testkit.OK(t, js.DeleteStream(t.Context(), s.Namespace().ReplyStream()))
		}
		time.Sleep(4 * surveyEvery)
		for _, s := range stores {
			_, err := js.Stream(t.Context(), s.Namespace().ReplyStream())
			testkit.OK(t, err)
		}
	})
}

// fill writes until the store refuses, and returns how much it took.
func fill(t *testing.T, s *Store) (bytes int) {
	t.Helper()
	const piece = 32 << 10
	for ; ; bytes += piece {
		if err := s.Charge(piece); errors.Is(err, stream.ErrNoRoom) {
			return bytes
		} else if err != nil {
			t.Fatal(err)
		}
		writeDocument(t, s, piece)
	}
}

func TestOneBotCannotTakeTheOthersRoom(t *testing.T) {
	const limit = 4 << 20
	for _, pause := range []time.Duration{0, 5 * surveyEvery} {
		t.Run(fmt.Sprint("with pauses of ", pause), func(t *testing.T) {
			testkit.Bubble(t, func(t *testing.T) {
				js, watch := inProcess(t, server.JetStreamAccountLimits{MaxStore: limit}), watchFor(3)
				stores := []*Store{running(t, js, watch, "a"), running(t, js, watch, "b"), running(t, js, watch, "c")}
				// The first has the common half and its own share of 90%, and each other its share.
				for i, percent := range []int{60, 15, 15} {
					testkit.OK(t, stores[i].Ready())
					if got := fill(t, stores[i]) * 100 / limit; got < percent-2 || got > percent+2 {
						t.Errorf("bot %d took %d%% of the storage, want %d%%", i, got, percent)
					}
					time.Sleep(pause)
				}
			})
		})
	}
}

func TestABotThatIsBeingReplacedIsStillAlone(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		const limit = 4 << 20
		js, watch := inProcess(t, server.JetStreamAccountLimits{MaxStore: limit}), watchFor(1)
		running(t, js, watch, "a")
		if got := fill(t, running(t, js, watch, "a")) * 100 / limit; got < 89 {
			t.Errorf("it took %d%% of the storage, want 90%%", got)
		}
	})
}

func TestEveryBotStartsWhereStreamsNeedASize(t *testing.T) {
	for name, expected := range map[string]int{"together": 6, "one by one": 0} {
		t.Run(name, func(t *testing.T) {
			testkit.Bubble(t, func(t *testing.T) {
				js, watch := inProcess(t, server.JetStreamAccountLimits{MaxStore: 1 << 30, MaxBytesRequired: true}), NewWatch()
				for i := range 6 {
					watch.Expect(max(expected, i+1))
					testkit.OK(t, running(t, js, watch, names.Namespace(fmt.Sprint("bot", i))).Charge(1))
				}
			})
		})
	}
}
