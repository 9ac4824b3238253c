package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
)

// standIn is an OpenAI-compatible model that echoes, and a webhook. It keeps
// enough to check the promises without looking inside turngate.
type standIn struct {
	t   *testing.T
	url string
	mux *http.ServeMux

	mu         sync.Mutex
	think      func(call modelCall) <-chan time.Time // nil: answer at once
	onDelivery func()
	turnHistory
}

type message struct{ conversation, id string }

// acceptance is the first 202 that a producer got for a message.
type acceptance struct {
	seq uint64
	at  time.Time
}

type modelCall struct {
	number    int
	worker    string
	turn      string // Only an agent is told it.
	prompt    []string
	finished  time.Time
	cancelled bool
}

type reply struct {
	ID, Conversation, Text string
	Turn, Role             string
	Seq                    uint64
	Answers                []string
	Overtaken              bool
}

func startStandIn(t *testing.T) *standIn {
	s := &standIn{t: t, turnHistory: turnHistory{accepted: map[message]acceptance{}}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{worker}/chat/completions", s.complete)
	mux.HandleFunc("POST /webhook", s.receive)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.url, s.mux = server.URL, mux
	return s
}

func (s *standIn) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *standIn) thinkFor(d time.Duration) {
	s.locked(func() { s.think = func(modelCall) <-chan time.Time { return time.After(d) } })
}

// holdFirstCall keeps the first call from answering until release is called.
func (s *standIn) holdFirstCall() (release func()) {
	held := make(chan time.Time)
	s.locked(func() {
		s.think = func(call modelCall) <-chan time.Time {
			if call.number == 0 {
				return held
			}
			return time.After(0)
		}
	})
	return func() { close(held) }
}

func (s *standIn) complete(w http.ResponseWriter, r *http.Request) {
	var request struct{ Messages []struct{ Content string } }
	if body, _ := io.ReadAll(r.Body); json.Unmarshal(body, &request) != nil {
		return
	}
	call := modelCall{worker: r.PathValue("worker")}
	for _, m := range request.Messages {
		call.prompt = append(call.prompt, m.Content)
	}
	if call, finished := s.ponder(r.Context(), call); finished {
		text := fmt.Sprintf("%d\n%s", call.number, request.Messages[len(request.Messages)-1].Content)
		_, _ = fmt.Fprintf(w, `{"choices":[{"message":{"content":%q}}]}`, text)
	}
}

// ponder numbers and records a call, and takes the time that the test has set.
func (s *standIn) ponder(ctx context.Context, call modelCall) (_ modelCall, finished bool) {
	thought := time.After(0)
	s.locked(func() {
		call.number = len(s.calls)
		if s.calls = append(s.calls, call); s.think != nil {
			thought = s.think(call)
		}
	})
	select {
	case <-thought:
		s.locked(func() { s.calls[call.number].finished = time.Now() })
		return call, true
	case <-ctx.Done():
		s.locked(func() { s.calls[call.number].cancelled = true })
		return call, false
	}
}

func (s *standIn) receive(w http.ResponseWriter, r *http.Request) {
	var got reply
	if json.NewDecoder(r.Body).Decode(&got) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	var hook func()
	s.locked(func() { s.replies, hook, s.onDelivery = append(s.replies, got), s.onDelivery, nil })
	if hook != nil {
		hook()
	}
}

func (s *standIn) acknowledged(m message, seq uint64) {
	s.locked(func() {
		if _, known := s.accepted[m]; !known {
			s.accepted[m] = acceptance{seq, time.Now()}
		}
	})
}

// call waits for the nth call, counted from 0.
func (s *standIn) call(n int) (call modelCall) {
	s.t.Helper()
	testkit.Eventually(s.t, "a model call", func() (began bool) {
		s.locked(func() {
			if began = n < len(s.calls); began {
				call = s.calls[n]
			}
		})
		return began
	})
	return call
}

func (s *standIn) deliveries() (replies []reply) {
	s.locked(func() { replies = slices.Clone(s.replies) })
	return replies
}

type totals struct{ messages, replies, repeats, overtaken, calls int }

// audit checks the promises, once every accepted message has had time to be answered.
func (s *standIn) audit() totals {
	s.t.Helper()
	found := s.settledFindings()
	s.t.Logf("%+v", found.totals)
	found.broken.fail(s.t)
	return found.totals
}

// settledFindings waits a little longer than the last answer, for replies that should not come.
func (s *standIn) settledFindings() findings {
	for end := time.Now().Add(testkit.Patience); len(s.findings().broken[lost]) > 0 && time.Now().Before(end); {
		time.Sleep(50 * time.Millisecond)
	}
	time.Sleep(500 * time.Millisecond)
	return s.findings()
}

func (s *standIn) findings() (found findings) {
	s.locked(func() { found = s.check() })
	return found
}

func (s *standIn) expect(want totals) {
	s.t.Helper()
	if got := s.audit(); got != want {
		s.t.Errorf("got %+v, want %+v", got, want)
	}
}
