package turn

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/kv"
	"github.com/turngate/turngate/responder/worker/internal/pace"
)

// TestScripts plays the races in testdata. A line is an event; an indented
// line is a step that the event must lead to.
//
//	policy discards N     set MAX_DISCARDS; the window is 2s, capped at 10s
//	policy speculate      set SPECULATE
//	policy chat           answer with a chat model, which may be asked without its history
//	policy transcribe     set TRANSCRIBE_URL
//	at DURATION           set the clock
//	say ID...             store messages; junk stores something else
//	long ID               store a message with as many attachments as one may have
//	voice ID              store a message that has only audio
//	context ID            store a message that needs no answer
//	wake                  store a wake-up that has come
//	staff TEXT            store what a colleague says
//	edit ID TEXT          store a control: also delete ID, typing, pause [DURATION], resume, stop, reset
//	forget                store the control that begins an erase
//	erase                 remove all entries so far
//	wipe                  empty the counter
//	A handed SEQ          the consumer gives A that input, with all before it acknowledged
//	A lease               worker A takes the lease, and runs until it must wait
//	A run                 A goes on; news tells it first that the log has grown
//	A answer TEXT         its model returns; also error and refuse
//	A throttle DURATION   its model tells this turn alone to wait
//	A tool                its model stops for a tool
//	A handover TEXT       its model returns, and asks for a pause
//	A stumble             its model fails, though it has served others since its last error
//	A unserved DURATION   its next call is granted, after the model has served nobody for so long
//	A sent RESULT         its delivery ends; gone is a permanent failure, and piece has a second to follow
//	A heard TEXT          its transcription ends; with no text, it has failed
//	A claim               its model asks whether it is fresh
//	A retire, A abandon
//	A lose-ack            its next append is stored, but seems to fail
//	A slow                its model answers even after a cancel
//	A lag N               its next read leaves out the last N entries
func TestScripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no scripts")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			script, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			w := newWorld()
			for line := range strings.Lines(string(script)) {
				if strings.HasPrefix(line, " ") {
					continue
				}
				w.transcript.WriteString(line)
				if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
					w.play(words)
				}
			}
			if got := w.transcript.String(); got != string(script) {
				t.Errorf("the script played as:\n%s", got)
			}
		})
	}
}

var history = ledger.Budget{Lines: 40, Bytes: 64 << 10}

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// world is a conversation's log, a clock, and the workers that share them.
type world struct {
	policy     Policy
	now        time.Time
	log        []journal.Entry
	erased     int // how many entries have gone
	counter    kv.Counter
	workers    map[string]*actor
	transcript strings.Builder
}

type actor struct {
	*Decider
	loseAck bool
	slow    bool
	lag     int
	hearing uint64 // the message that it is transcribing
}

func newWorld() *world {
	policy := Policy{Quiet: 2 * time.Second, MaxWait: 10 * time.Second, MaxDiscards: 5, ModelAttempts: 3, ModelRetryFor: time.Minute, DeliveryRetryFor: time.Hour, History: history}
	return &world{policy: policy, now: epoch, workers: map[string]*actor{}}
}

func (w *world) store(body journal.Body) uint64 {
	w.log = append(w.log, journal.Entry{Seq: uint64(len(w.log) + 1), At: w.now, Body: body})
	return uint64(len(w.log))
}

func (w *world) play(words []string) {
	switch words[0] {
	case "policy":
		w.setPolicy(words[1:])
	case "context":
		w.store(journal.Message{Message: chat.Message{ID: words[1], Text: words[1], Context: true}})
	case "wake":
		w.store(journal.Wake{At: w.now})
	case "staff":
		w.store(journal.Say{Say: chat.Say{ID: words[1], Role: chat.Staff, Text: words[1]}})
	case "long":
		w.store(journal.Message{Message: chat.Message{ID: words[1], Text: words[1], Attachments: slices.Repeat([]chat.Attachment{{Type: "text/plain"}}, limits.Attachments)}})
	case "voice":
		w.store(journal.Message{Message: chat.Message{ID: words[1], Attachments: []chat.Attachment{{Type: "audio/ogg"}}}})
	case "edit", "delete":
		w.store(journal.Control{Kind: journal.ControlKind(words[0]), ID: words[1], Text: strings.Join(words[2:], " ")})
	case "typing", "pause", "resume", "stop", "reset", "due":
		w.store(journal.Control{Kind: journal.ControlKind(words[0]), For: strings.Join(words[1:], "")})
	case "forget":
		w.store(journal.Control{Kind: journal.Reset, All: true})
	case "erase":
		w.erased = len(w.log)
	case "wipe":
		w.counter = kv.Counter{}
	case "at":
		elapsed, _ := time.ParseDuration(words[1])
		w.now = epoch.Add(elapsed)
	case "say":
		for _, id := range words[1:] {
			w.store(journal.Message{Message: chat.Message{ID: id, Text: id}})
		}
	case "junk":
		w.store(journal.Junk{})
	default:
		if a := w.worker(words[0]); w.tell(a, words[1], strings.Join(words[2:], " ")) {
			w.run(a)
		}
	}
}

func (w *world) setPolicy(words []string) {
	switch words[0] {
	case "discards":
		w.policy.MaxDiscards, _ = strconv.Atoi(words[1])
	case "speculate":
		w.policy.Speculate = true
	case "transcribe":
		w.policy.Transcribe = true
	case "chat":
		w.policy.LastResort = true
	}
}

func (w *world) worker(name string) *actor {
	if w.workers[name] == nil {
		w.workers[name] = &actor{Decider: New(w.policy, "ann", name)}
	}
	return w.workers[name]
}

// tell reports whether the worker goes on after the event.
func (w *world) tell(a *actor, verb, arg string) bool {
	usage := &chat.Usage{Input: 7, Output: 3}
	switch verb {
	case "handed":
		seq, _ := strconv.ParseUint(arg, 10, 64)
		if w.count(a, Advance(w.counter, []Arrival{{Seq: seq}})); w.counter.Outcome > 0 {
			a.Skip(seq-1, w.counter, w.ending(w.counter.Outcome))
		}
		return false
	case "lease":
		w.count(a, w.counter)
		a.Leased()
	case "news":
		a.Recheck()
	case "answer":
		a.Returned(Answer{Answer: journal.Answer{Text: arg}, Usage: usage}, w.now)
	case "handover":
		a.Returned(Answer{Answer: journal.Answer{Text: arg, Effects: journal.Effects{Pause: new(time.Duration)}}, Usage: usage}, w.now)
	case "error", "refuse", "throttle", "tool", "stumble":
		a.Returned(failureOf(verb, arg), w.now)
	case "unserved":
		length, _ := time.ParseDuration(arg)
		a.SuspectHistory(length)
	case "sent":
		part := journal.Part{Result: journal.Delivery(strings.Replace(arg, "gone", "failed", 1)), Permanent: arg == "gone"}
		if arg == "piece" {
			part = journal.Part{Result: journal.Partial, Index: 1}
		}
		a.Sent([]journal.Part{part}, time.Minute, w.now)
	case "heard":
		a.Transcribed(journal.Transcript{Message: a.hearing, Text: arg, Error: map[bool]string{true: "down"}[arg == ""]})
	case "claim":
		a.Claiming(arg)
	case "retire":
		a.Retire()
	case "abandon":
		a.Abandon()
	case "lose-ack":
		a.loseAck = true
		return false
	case "slow":
		a.slow = true
		return false
	case "lag":
		a.lag, _ = strconv.Atoi(arg)
		return false
	}
	return true
}

// failureOf returns the failed call that a verb stands for.
func failureOf(verb, arg string) Answer {
	answer := Answer{Error: verb}
	switch verb {
	case "refuse":
		answer.Permanent = true
	case "throttle":
		answer.Cause = journal.Limited
		answer.Evidence = pace.Evidence{OwnLimit: true}
		answer.RetryAfter, _ = time.ParseDuration(arg)
	case "tool":
		answer.Cause = journal.Unusable
	case "stumble":
		answer.Evidence = pace.Evidence{OthersServed: true}
	}
	return answer
}

// count writes the counter as a worker does.
func (w *world) count(a *actor, counter kv.Counter) {
	if counter.Outcome == 0 && counter.Token == "" {
		counter.Token = rand.Text()
	}
	w.counter = counter
	a.Counted(counter)
}

func (w *world) note(format string, args ...any) {
	fmt.Fprintf(&w.transcript, "  "+format+"\n", args...)
}

func (w *world) run(a *actor) {
	for {
		switch step := a.Next(w.now).(type) {
		case Read:
			visible := w.log[:len(w.log)-a.lag]
			a.Saw(journal.Page{Entries: visible[min(max(int(step.From)-1, w.erased), len(visible)):]})
			a.lag = 0
		case Append:
			w.append(a, step)
		case Generate:
			w.note("generate %s, attempt %d, history %s", pendingOf(step.Messages), step.Attempt, textsOf(step.History))
			a.Began(step, w.now)
		case Fetch:
			a.Fetched(w.log[step.Seq-1])
		case Transcribe:
			a.hearing = step.Files[0].Message
			w.note("transcribe %d", a.hearing)
			return
		case Verdict:
			w.note("%s", map[bool]string{true: "grant", false: "deny"}[step.Fresh])
			a.Told()
		case Cancel:
			w.note("cancel")
			a.Cancelling()
			if a.slow {
				return
			}
			a.Returned(Answer{Cancelled: true}, w.now)
		case Acknowledge:
			if step.Failure != nil {
				w.note("index a failed %s", step.Failure.Stage)
			}
			a.Acknowledged()
			w.count(a, a.Count(w.counter))
			w.note("acknowledge through %d", a.Settled())
		default:
			w.notePause(step)
			return
		}
	}
}

func (w *world) notePause(step Step) {
	switch step := step.(type) {
	case Await:
		if !step.Until.IsZero() {
			w.note("hold until %v", step.Until.Sub(epoch).Truncate(time.Second))
		}
	case Deliver:
		w.note("deliver %q", step.Outcome.Text)
	case Debounce:
		w.note("debounce until %v", step.Window.Due.Sub(epoch))
	case Postpone:
		w.note("postpone until %v", step.Until.Sub(epoch))
	case Restart:
		w.note("restart")
	case Yield:
		w.note("yield")
	case Idle:
		w.note("idle")
	}
}

func (w *world) append(a *actor, step Append) {
	switch {
	case step.After != uint64(len(w.log)):
		w.note("refused: %s", summary(step.Record))
		a.Recheck()
	case a.loseAck:
		w.note("unconfirmed: %s", summary(step.Record))
		w.store(step.Record)
		a.loseAck = false
		a.Recheck()
	default:
		w.note("%s", summary(step.Record))
		a.Appended(step, w.store(step.Record))
	}
}

func summary(record journal.Record) string {
	switch r := record.(type) {
	case journal.Outcome:
		s := fmt.Sprintf("commit %s %s", r.Result, r.Answers)
		if r.Overtaken {
			s += ", overtaken"
		}
		if len(r.Deleted) > 0 {
			s += fmt.Sprint(", deleted ", r.Deleted)
		}
		if r.Discards > 0 {
			s += fmt.Sprintf(", %d discarded", r.Discards)
		}
		if r.Wasted != nil {
			s += fmt.Sprintf(", %d of %d input tokens wasted", r.Wasted.Input, r.Usage.Input)
		}
		return s
	case journal.Discard:
		return "discard as " + string(r.Draft.Discarded)
	case journal.Claim:
		return fmt.Sprint("claim ", r.Answers)
	case journal.Transcript:
		return fmt.Sprint("transcript of ", r.Message)
	case journal.Attempt:
		return fmt.Sprint("attempt ", r.Number)
	case journal.Receipt:
		return fmt.Sprintf("receipt %s, final %t", r.Result, r.Final())
	}
	return "?"
}

func pendingOf(inputs []ledger.Input) []string { return textsOf(history.Extend(nil, inputs...)) }

func textsOf(lines []journal.Line) (texts []string) {
	for _, line := range lines {
		texts = append(texts, line.Text)
	}
	return texts
}

// ending loads the outcome at seq, as a worker does that knows nothing.
func (w *world) ending(seq uint64) ledger.Ending {
	last, _ := ledger.Load(seq, ledger.Ending{}, func(seq uint64) (journal.Entry, error) { return w.log[seq-1], nil })
	return last
}
