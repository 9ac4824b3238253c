package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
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

	mu         sync.Mutex
	think      func(call modelCall) <-chan time.Time // nil: answer at once
	onDelivery func()
	calls      []modelCall
	replies    []reply
	accepted   map[message]time.Time
}

type message struct{ conversation, id string }

type modelCall struct {
	number    int
	worker    string
	finished  time.Time
	cancelled bool
}

type reply struct {
	ID, Conversation, Text string
	Answers                []string
	Overtaken              bool
}

func startStandIn(t *testing.T) *standIn {
	s := &standIn{t: t, accepted: map[message]time.Time{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{worker}/chat/completions", s.complete)
	mux.HandleFunc("POST /webhook", s.receive)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.url = server.URL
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
	call, thought := modelCall{worker: r.PathValue("worker")}, time.After(0)
	s.locked(func() {
		call.number = len(s.calls)
		if s.calls = append(s.calls, call); s.think != nil {
			thought = s.think(call)
		}
	})
	select {
	case <-thought:
		s.locked(func() { s.calls[call.number].finished = time.Now() })
		text := fmt.Sprintf("%d\n%s", call.number, request.Messages[len(request.Messages)-1].Content)
		_, _ = fmt.Fprintf(w, `{"choices":[{"message":{"content":%q}}]}`, text)
	case <-r.Context().Done():
		s.locked(func() { s.calls[call.number].cancelled = true })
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

func (s *standIn) acknowledged(conversation, id string) {
	s.locked(func() {
		if m := (message{conversation, id}); s.accepted[m].IsZero() {
			s.accepted[m] = time.Now()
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

// audit waits for every accepted message to be answered, and a little more for
// replies that should not come. It then checks the promises.
func (s *standIn) audit() totals {
	s.t.Helper()
	testkit.Eventually(s.t, "every accepted message to be answered", s.allAnswered)
	time.Sleep(500 * time.Millisecond)
	s.mu.Lock()
	defer s.mu.Unlock()
	sum := totals{messages: len(s.accepted), calls: len(s.calls)}
	texts, answered := map[string]string{}, map[message]bool{}
	for _, r := range s.replies {
		if text, repeat := texts[r.ID]; repeat {
			if sum.repeats++; text != r.Text {
				s.t.Errorf("reply %s came with two texts", r.ID)
			}
			continue
		}
		texts[r.ID] = r.Text
		if sum.replies++; r.Overtaken {
			sum.overtaken++
		}
		s.auditReply(r, answered)
	}
	s.t.Logf("%+v", sum)
	return sum
}

func (s *standIn) auditReply(r reply, answered map[message]bool) {
	var call int
	if _, err := fmt.Sscan(r.Text, &call); err != nil || !slices.Equal(strings.Split(r.Text, "\n")[1:], r.Answers) {
		s.t.Fatalf("reply %+v is not the model's answer to its messages", r)
	}
	for _, id := range r.Answers {
		m := message{r.Conversation, id}
		if answered[m] {
			s.t.Errorf("%v was answered twice", m)
		}
		answered[m] = true
	}
	for m, at := range s.accepted {
		if m.conversation == r.Conversation && !r.Overtaken && !answered[m] && at.Before(s.calls[call].finished) {
			s.t.Errorf("reply %+v is stale or out of order: it ignores %v", r, m)
		}
	}
}

func (s *standIn) allAnswered() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	answered := map[message]bool{}
	for _, r := range s.replies {
		for _, id := range r.Answers {
			answered[message{r.Conversation, id}] = true
		}
	}
	for m := range s.accepted {
		if !answered[m] {
			return false
		}
	}
	return true
}

func (s *standIn) expect(want totals) {
	s.t.Helper()
	if got := s.audit(); got != want {
		s.t.Errorf("got %+v, want %+v", got, want)
	}
}
