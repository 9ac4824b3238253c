package main

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

// outside is the model and the webhook that a system calls.
type outside struct {
	*httptest.Server
	load load

	mu      sync.Mutex
	replies map[string]chan []string // For each conversation, it has the messages that each reply answers.
	fault   error
}

func startOutside(l load) *outside {
	o := &outside{load: l, replies: map[string]chan []string{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", o.complete)
	mux.HandleFunc("POST /webhook", o.receive)
	o.Server = httptest.NewServer(mux)
	return o
}

func (o *outside) modelURL() string   { return o.URL + "/v1" }
func (o *outside) webhookURL() string { return o.URL + "/webhook" }

// answerTo repeats the lines of a question, and ends with a line of prose that follows from them.
func (o *outside) answerTo(question string) string {
	seed := fnv.New64a()
	_, _ = io.WriteString(seed, question) // A hash cannot fail.
	random := rand.New(rand.NewPCG(seed.Sum64(), 0))
	answer := []byte(question + "\nNoted.")
	for range o.load.sentences {
		answer = fmt.Appendf(answer, " Order %016x has code %016x.", random.Uint64(), random.Uint64())
	}
	return string(answer)
}

const (
	wholeForm = `{"object":"chat.completion","choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":%s}}]}`
	// chunkForm has the fields that OpenAI puts around every token.
	chunkForm = `data: {"id":"chatcmpl-0123456789abcdefghijklmnopqrs","object":"chat.completion.chunk","created":1767225600,` +
		`"model":"stand-in","service_tier":"default","system_fingerprint":"fp_0123456789",` +
		`"choices":[{"index":0,"delta":{"content":%s},"logprobs":null,"finish_reason":%s}],"usage":null}` + "\n\n"
	tokenBytes = 4
)

func (o *outside) complete(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Stream   bool
		Messages []struct{ Content string }
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || len(request.Messages) == 0 {
		http.Error(w, `{"error":{"message":"send messages with text"}}`, http.StatusBadRequest)
		return
	}
	answer := o.answerTo(request.Messages[len(request.Messages)-1].Content)
	if !request.Stream {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, wholeForm, quoted(answer))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if o.load.tokenGap > 0 {
		for token := range slices.Chunk([]byte(answer), tokenBytes) {
			_, _ = fmt.Fprintf(w, chunkForm, quoted(string(token)), "null")
			if http.NewResponseController(w).Flush() != nil {
				return
			}
			time.Sleep(o.load.tokenGap)
		}
		answer = ""
	}
	_, _ = fmt.Fprintf(w, chunkForm+"data: [DONE]\n\n", quoted(answer), `"stop"`)
}

func quoted(text string) []byte {
	encoded, _ := json.Marshal(text) // A string cannot fail.
	return encoded
}

// listen returns the messages that each of a conversation's replies answers.
func (o *outside) listen(conversation string) <-chan []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.replies[conversation] = make(chan []string, burstMessages)
	return o.replies[conversation]
}

func (o *outside) receive(w http.ResponseWriter, r *http.Request) {
	var reply struct{ Conversation, Text string }
	_ = json.NewDecoder(r.Body).Decode(&reply) // A reply that cannot be read is not the model's.
	question, _, _ := strings.Cut(reply.Text, "\nNoted.")
	intact := reply.Text == o.answerTo(question)
	o.mu.Lock()
	defer o.mu.Unlock()
	if !intact {
		o.fault = fmt.Errorf("%s got a reply that the model did not write: %q", reply.Conversation, reply.Text)
	}
	select {
	case o.replies[reply.Conversation] <- strings.Split(question, "\n"):
	default:
		o.fault = fmt.Errorf("%q got a reply that nobody waited for", reply.Conversation)
	}
	_, _ = io.WriteString(w, "{}")
}

// check returns an error if a reply was wrong, or is left over now that every message has been answered.
func (o *outside) check() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for conversation, replies := range o.replies {
		if len(replies) > 0 {
			return fmt.Errorf("%s got a second reply to %q", conversation, <-replies)
		}
	}
	return o.fault
}
