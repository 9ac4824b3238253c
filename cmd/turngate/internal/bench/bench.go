// Package bench plays bursts to running workers, and checks and times their replies.
package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/responder"
)

// patience is how long a run may go without a reply, beyond its window and model time.
const patience = 30 * time.Second

// Load is what to play.
type Load struct {
	Conversations, Turns, Burst, Producers int
	// ReplyBytes is the least size of a reply.
	ReplyBytes       int
	Quiet, ModelTime time.Duration
}

// Sender sends a message through one worker.
type Sender func(ctx context.Context, conversation string, m ingest.Message) (ingest.Ack, error)

// Percentiles are in milliseconds.
type Percentiles struct {
	P50 float64 `json:"p50"`
	P90 float64 `json:"p90"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
}

// Result is what a run measured.
type Result struct {
	Messages       int     `json:"messages"`
	Replies        int     `json:"replies"`
	ModelCalls     int     `json:"model_calls"`
	Seconds        float64 `json:"seconds"`
	TurnsPerSecond float64 `json:"turns_per_second"`
	// Stored is from sending a message to its acknowledgement, and Wait from sending a burst's last to the reply.
	Stored Percentiles `json:"stored_ms"`
	Wait   Percentiles `json:"wait_ms"`
	// ChatBytes is the bytes that the chat stream holds afterwards, for each reply.
	ChatBytes  uint64 `json:"chat_bytes_per_turn"`
	Unanswered int    `json:"unanswered"`
	Doubled    int    `json:"answered_twice"`
}

// Run is the model and the receiver of the workers under test.
type Run struct {
	Load

	mu            sync.Mutex
	sent          []time.Time // by message
	answers       []uint64    // by message: where its reply was committed
	answered      int
	stored, waits []time.Duration
	result        Result
	lastReply     time.Time
	replied       chan struct{}
}

// New prepares a run.
func New(load Load) *Run {
	n := load.Conversations * load.Turns * load.Burst
	return &Run{Load: load, sent: make([]time.Time, n), answers: make([]uint64, n), replied: make(chan struct{}, 1), result: Result{Messages: n}}
}

// Answer stands in for a model.
func (r *Run) Answer(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
	r.mu.Lock()
	r.result.ModelCalls++
	r.mu.Unlock()
	backoff.Wait(ctx, r.ModelTime)
	text := turn.Text()
	return responder.Answer{Text: text + strings.Repeat(".", max(r.ReplyBytes-len(text), 0))}, ctx.Err()
}

// Receive records a reply. It knows a repeat by Seq, since two commits for one burst share an id.
func (r *Run) Receive(_ context.Context, reply responder.Reply) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var asked time.Time
	for _, id := range reply.Answers {
		switch n, err := strconv.Atoi(id); {
		case err != nil || n < 0 || n >= len(r.answers):
			return responder.Permanent(fmt.Errorf("%q was not sent", id))
		case r.answers[n] == reply.Seq:
			return nil
		case r.answers[n] != 0:
			r.result.Doubled++
		default:
			r.answers[n] = reply.Seq
			r.answered++
			asked = r.sent[n]
		}
	}
	r.result.Replies++
	r.lastReply = time.Now()
	if !asked.IsZero() {
		r.waits = append(r.waits, r.lastReply.Sub(asked))
	}
	select {
	case r.replied <- struct{}{}:
	default:
	}
	return nil
}

// Progress counts the messages stored and answered.
func (r *Run) Progress() (stored, answered int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.stored), r.answered
}

// Play sends every conversation a burst, waits for the replies, and does so once for each turn.
func (r *Run) Play(ctx context.Context, workers []Sender) (Result, error) {
	began := time.Now()
	var err error
	for turn := 0; turn < r.Turns && err == nil; turn++ {
		err = r.round(ctx, workers, turn)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	result := r.result
	result.Unanswered = result.Messages - r.answered
	result.Stored, result.Wait = percentiles(r.stored), percentiles(r.waits)
	result.Seconds = max(r.lastReply.Sub(began).Seconds(), 0)
	if result.Seconds > 0 {
		result.TurnsPerSecond = float64(r.answered) / float64(r.Burst) / result.Seconds
	}
	if result.Doubled > 0 {
		err = errors.Join(err, fmt.Errorf("%d messages were answered twice", result.Doubled))
	}
	return result, err
}

func (r *Run) round(ctx context.Context, workers []Sender, turn int) error {
	group, sending := errgroup.WithContext(ctx)
	group.SetLimit(r.Producers)
	for c := 0; c < r.Conversations && sending.Err() == nil; c++ {
		group.Go(func() (err error) {
			first := (turn*r.Conversations + c) * r.Burst
			for n := first; n < first+r.Burst && err == nil; n++ {
				err = r.send(sending, workers[n%len(workers)], "c"+strconv.Itoa(c), n)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return r.await(ctx, (turn+1)*r.Conversations*r.Burst)
}

// send stores message n, retrying under the same id.
func (r *Run) send(ctx context.Context, worker Sender, conversation string, n int) error {
	began := time.Now()
	r.mu.Lock()
	r.sent[n] = began
	r.mu.Unlock()
	for {
		_, err := worker(ctx, conversation, ingest.Message{ID: strconv.Itoa(n), Text: "I need a table for four, tonight"})
		if err == nil {
			break
		}
		if ctx.Err() != nil || time.Since(began) > patience {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stored = append(r.stored, time.Since(began))
	return nil
}

func (r *Run) await(ctx context.Context, messages int) error {
	for {
		_, answered := r.Progress()
		if answered >= messages {
			return nil
		}
		select {
		case <-r.replied:
		case <-time.After(r.Quiet + r.ModelTime + patience):
			return fmt.Errorf("replies stopped, with %d messages unanswered", messages-answered)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func percentiles(all []time.Duration) Percentiles {
	if len(all) == 0 {
		return Percentiles{}
	}
	slices.Sort(all)
	at := func(percent int) float64 { return float64(all[(len(all)*percent+99)/100-1].Microseconds()) / 1000 }
	return Percentiles{P50: at(50), P90: at(90), P99: at(99), Max: at(100)}
}
