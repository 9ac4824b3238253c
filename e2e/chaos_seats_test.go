package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
)

const (
	// The first of the load's users ask for a seat with each message.
	customers    = 6
	seatsPerShow = 3
	// sleepers say one thing. From then on each of their turns is a wake-up, which asks for the next.
	sleepers  = 2
	wakeAfter = 200 * time.Millisecond
	// seated follows the call's number in a reply that gives a seat.
	seated = "yours"
	// handsOver follows it in a reply that pauses its conversation.
	handsOver     = "staff"
	handOverEvery = 4
)

// boxOffice is the fault run's agent. It echoes as the stand-in model does. For customers and
// sleepers it also stores its call's number as the state, and asks for a wake-up with that as the note.
// In some other conversations it claims each draft, and in one of those it also hands over.
type boxOffice struct {
	*desk

	mu     sync.Mutex
	show   int            // the one that is on sale
	tries  map[string]int // by turn, the drafts that have asked for a seat
	drafts map[int]draft  // by call
}

// agentTurn is what the box office reads of a request.
type agentTurn struct {
	ID, Draft, Conversation string
	Pending                 []struct{ Text string }
	State                   string
	Wake                    struct{ Note string }
	Refusal                 json.RawMessage
}

func openBoxOffice(d *desk) *boxOffice {
	b := &boxOffice{desk: d, tries: map[string]int{}, drafts: map[int]draft{}}
	d.mux.HandleFunc("POST /{worker}", b.answer)
	for i := range sleepers {
		d.load.workers[0].say(fmt.Sprint("sleeper", i), "m0")
	}
	return b
}

func showPath(show int) string { return fmt.Sprint("seats/", show) }

func (b *boxOffice) answer(w http.ResponseWriter, r *http.Request) {
	var turn agentTurn
	if body, _ := io.ReadAll(r.Body); json.Unmarshal(body, &turn) != nil {
		return
	}
	call, finished := b.ponder(r.Context(), modelCall{worker: r.PathValue("worker"), turn: turn.ID})
	if !finished {
		return
	}
	lines, effects := []string{fmt.Sprint(call.number)}, ""
	for _, m := range turn.Pending {
		lines = append(lines, m.Text)
	}
	if slices.Contains(withClaims, turn.Conversation) {
		b.claim(turn, call)
		if slices.Contains(withPauses, turn.Conversation) && call.number%handOverEvery == 0 {
			lines[0] += " " + handsOver
			effects = `"pause":{}`
		}
	}
	isSleeper := strings.HasPrefix(turn.Conversation, "sleeper")
	if isSleeper || isCustomer(turn.Conversation) {
		d := draft{conversation: turn.Conversation, state: turn.State, wokenBy: turn.Wake.Note, refused: turn.Refusal != nil}
		effects = fmt.Sprintf(`"state":"%d"`, call.number)
		if d.asksToWake = len(turn.Pending) > 0 || isSleeper && b.load.running.Err() == nil; d.asksToWake {
			effects += fmt.Sprintf(`,"wake":{"after":%q,"note":"%d"}`, wakeAfter, call.number)
		}
		if commit := b.book(turn, call); commit != "" {
			lines[0] += " " + seated
			effects += `,"commit":` + commit
		}
		b.mu.Lock()
		b.drafts[call.number] = d
		b.mu.Unlock()
	}
	_, _ = fmt.Fprintf(w, `{"text":%q,"effects":{%s}}`, strings.Join(lines, "\n"), effects)
}

func isCustomer(conversation string) bool {
	for user := range customers {
		if conversation == conversationOf(user) {
			return true
		}
	}
	return false
}

// book returns the commit that takes a seat, which is a line with the call's number. It returns
// none if the show is sold out or cannot be read, or if one more refusal would fail the turn.
func (b *boxOffice) book(turn agentTurn, call modelCall) (commit string) {
	if !isCustomer(turn.Conversation) || len(turn.Pending) == 0 {
		return ""
	}
	b.mu.Lock()
	b.tries[turn.ID]++
	show, tries := b.show, b.tries[turn.ID]
	b.mu.Unlock()

	w := b.load.worker(call.worker)
	seats := w.rig.request("GET", w.url+"/v1/docs/"+showPath(show), "", http.Header{})
	switch {
	case tries >= limits.Refusals:
	case seats.status == http.StatusNotFound:
		return fmt.Sprintf(`{"writes":[{"op":"create","path":%q,"content":"%d\n"}]}`, showPath(show), call.number)
	case seats.status != http.StatusOK:
	case strings.Count(seats.body, "\n") < seatsPerShow:
		content := fmt.Sprintln(seats.body + fmt.Sprint(call.number))
		return fmt.Sprintf(`{"writes":[{"op":"put","path":%q,"version":%s,"content":%q}]}`, showPath(show), strings.Trim(seats.etag, `"`), content)
	default:
		b.mu.Lock()
		defer b.mu.Unlock()
		b.show = max(b.show, show+1)
	}
	return ""
}

// history takes the replies before it reads the shows, so a seat that they give must be there.
func (b *boxOffice) history() (h effectHistory) {
	all := b.desk.history()
	h.turnHistory = all.turns(all.stories())
	b.mu.Lock()
	h.drafts, h.shows = maps.Clone(b.drafts), make([]string, b.show+1)
	b.mu.Unlock()
	for show := range h.shows {
		testkit.Eventually(b.t, "a read of "+showPath(show), func() bool {
			status, content := b.load.workers[show%len(b.load.workers)].call("GET", "/v1/docs/"+showPath(show), "", http.Header{})
			if status == http.StatusOK {
				h.shows[show] = content
			}
			return status == http.StatusOK || status == http.StatusNotFound
		})
	}
	return h
}

// settledEffects is for after the load has stopped. It waits for the last replies and wake-ups.
func (b *boxOffice) settledEffects() effectFindings {
	for end := time.Now().Add(testkit.Patience); ; time.Sleep(200 * time.Millisecond) {
		if found := b.history().check(); len(found.broken[unfinished]) == 0 || time.Now().After(end) {
			return found
		}
	}
}
