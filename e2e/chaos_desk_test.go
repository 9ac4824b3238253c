package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/testkit"
)

// The users' conversations that have more than messages and replies. The first six are customers of the box office.
var (
	withSays    = []string{"u0", "u1", "u6", "u7"}
	withPauses  = []string{"u0", "u6"}
	withClaims  = []string{"u6", "u7", "u8"}
	withWaiters = []string{"u0", "u6"}
)

const (
	// sideEffectTime lets a fault or a message come between a claim and its reply.
	sideEffectTime = 50 * time.Millisecond
	// refuseEvery is how many posts the observer gets for each that it refuses.
	refuseEvery = 100
)

// desk is everyone in the fault run who neither chats nor writes documents: staff who speak and pause,
// callers who wait for a result, and the observer. It also makes the agent's claims.
type desk struct {
	*standIn
	load *load

	// The stand-in's lock guards these, so that they and its own history are of one moment.
	seen  deskRecords
	posts int
}

func openDesk(s *standIn) *desk {
	d := &desk{standIn: s, seen: deskRecords{says: map[message]acceptance{}, waits: map[message][]waitResult{}}}
	s.mux.HandleFunc("POST /events", d.observe)
	return d
}

func (d *desk) observe(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	e := event{body: string(body)}
	if json.Unmarshal(body, &e) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	d.locked(func() {
		d.posts++
		if d.posts%refuseEvery == 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		d.seen.events = append(d.seen.events, e)
	})
}

// addStaff has each send a request again until it is accepted, and only then go on to the next.
// They let few says wait, since those are sent one by one, and on a slow machine would hold every turn up.
func (d *desk) addStaff() {
	const longestGap, mostWaitingSays = 600 * time.Millisecond, 2
	for _, conversation := range withSays {
		round := []string{"say"}
		if slices.Contains(withPauses, conversation) {
			round = []string{"say", "pause", "say", "resume", "say", "resume", "say", "resume"}
		}
		done := 0
		d.load.repeat(longestGap, func(w *worker) {
			operation := round[done%len(round)]
			if operation == "say" && d.waitingSays(conversation) >= mostWaitingSays {
				return
			}
			if d.tell(w, conversation, operation, fmt.Sprint("s", done)) {
				done++
			}
		})
	}
}

func (d *desk) waitingSays(conversation string) int {
	waiting := map[string]bool{}
	d.locked(func() {
		for m := range d.seen.says {
			if m.conversation == conversation {
				waiting[m.id] = true
			}
		}
		for _, r := range d.replies {
			if r.Conversation == conversation {
				delete(waiting, r.Text)
			}
		}
	})
	return len(waiting)
}

// tell sends a say, whose text is its id, or a control. It reports whether that was accepted.
func (d *desk) tell(w *worker, conversation, operation, id string) bool {
	var body string
	if operation == "say" {
		body = fmt.Sprintf(`{"id":%q,"role":"staff","text":%[1]q}`, id)
	}
	status, answer := w.call("POST", "/v1/conversations/"+conversation+"/"+operation, body, http.Header{})
	if status != http.StatusAccepted {
		d.expectOutage(operation, status, answer)
		return false
	}
	ack := acceptance{d.decode(answer).Seq, time.Now()}
	d.locked(func() {
		if operation == "say" {
			d.seen.says[message{conversation, id}] = ack
		} else {
			d.seen.controls = append(d.seen.controls, control{conversation, operation, ack})
		}
	})
	return true
}

func (d *desk) expectOutage(what string, status int, answer string) {
	if status != 0 && status != http.StatusServiceUnavailable {
		d.t.Errorf("a %s got %d: %s", what, status, answer)
	}
}

func (d *desk) decode(answer string) (result waitResult) {
	if err := json.Unmarshal([]byte(answer), &result); err != nil {
		d.t.Errorf("got %q: %v", answer, err)
	}
	return result
}

// waitFor races the user's own request for a message, so either may be the one that stores it.
// It goes from worker to worker until two requests have had the result.
func (d *desk) waitFor(m message) {
	if !slices.Contains(withWaiters, m.conversation) {
		return
	}
	d.locked(func() { d.seen.waits[m] = nil })
	d.load.waiters.Go(func() {
		for try, results := rand.IntN(len(d.load.workers)), 0; results < 2 && d.t.Context().Err() == nil; try++ {
			if d.tryWait(d.load.workers[try%len(d.load.workers)], m) {
				results++
			} else {
				time.Sleep(100 * time.Millisecond)
			}
		}
	})
}

// tryWait reports whether the result came. Its wait is shorter than the rig's time for a request.
func (d *desk) tryWait(w *worker, m message) bool {
	body := fmt.Sprintf(`{"id":%q,"text":%[1]q}`, m.id)
	status, answer := w.call("POST", "/v1/conversations/"+m.conversation+"/messages?wait=700ms", body, http.Header{})
	if status != http.StatusOK && status != http.StatusAccepted {
		d.expectOutage("wait", status, answer)
		return false
	}
	result := d.decode(answer)
	d.acknowledged(m, result.Seq)
	if status == http.StatusOK {
		d.locked(func() { d.seen.waits[m] = append(d.seen.waits[m], result) })
	}
	return status == http.StatusOK
}

// claim asks any worker whether a draft is fresh, and acts if it is.
func (d *desk) claim(turn agentTurn, call modelCall) {
	w := d.load.workers[call.number%len(d.load.workers)]
	c := claim{conversation: turn.Conversation, call: call.number}
	for _, m := range turn.Pending {
		c.messages = append(c.messages, m.Text)
	}
	var index int
	d.locked(func() {
		index = len(d.seen.claims)
		d.seen.claims = append(d.seen.claims, c)
	})
	status := w.status("POST", "/v1/drafts/"+turn.Draft+"/claim", "")
	d.locked(func() { d.seen.claims[index].status = status })
	if status == http.StatusOK {
		time.Sleep(sideEffectTime)
	}
}

// handBack is for after the load has stopped. It ends each pause, and sends a message that must then be answered.
func (d *desk) handBack() {
	w := d.load.workers[0]
	for _, conversation := range withPauses {
		testkit.Eventually(d.t, "a resume", func() bool { return d.tell(w, conversation, "resume", "") })
		w.say(conversation, "last")
	}
}

func (d *desk) history() (h deskHistory) {
	d.locked(func() {
		h.turnHistory = turnHistory{maps.Clone(d.accepted), slices.Clone(d.calls), slices.Clone(d.replies)}
		h.deskRecords = deskRecords{
			says: maps.Clone(d.seen.says), controls: slices.Clone(d.seen.controls), claims: slices.Clone(d.seen.claims),
			waits: maps.Clone(d.seen.waits), events: slices.Clone(d.seen.events),
		}
	})
	return h
}

// awaitFindings waits until nothing is still to come.
func (d *desk) awaitFindings() findings {
	for end := time.Now().Add(testkit.Patience); ; time.Sleep(100 * time.Millisecond) {
		found := d.history().check()
		toCome := len(found.broken[lost]) + len(found.broken[unsent]) + len(found.broken[unobserved]) + len(found.broken[unanswered])
		if toCome == 0 || time.Now().After(end) {
			return found
		}
	}
}
