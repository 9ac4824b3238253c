package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

// breach is a way to break a promise.
type breach string

const (
	lost          breach = "lost"               // an accepted message has no reply
	doubled       breach = "doubled"            // a message has a second, different reply
	stale         breach = "stale"              // a reply ignores an earlier message, and is not marked overtaken
	misordered    breach = "misordered"         // a reply first came after a later one, or answers out of turn
	mismatched    breach = "mismatched"         // a reply is not the model's answer to its messages
	lostUpdate    breach = "lost updates"       // a line that was acknowledged or read is gone
	doubledUpdate breach = "doubled updates"    // a write was applied twice
	torn          breach = "torn commits"       // a read saw part of a commit, or a refused one landed
	skewed        breach = "write skews"        // a commit landed on a version that was no longer current
	missingSeat   breach = "missing seats"      // a person was told that a seat is theirs, and it is not
	untoldSeat    breach = "untold seats"       // a seat is taken, and no reply gave it
	wrongState    breach = "wrong states"       // a turn was not shown the state of the reply before it
	strayWake     breach = "stray wake-ups"     // one came twice, or from a discarded draft, or after a later turn
	unfinished    breach = "unfinished effects" // a wake-up, or the reply that goes with a seat, has not come
	passedOver    breach = "passed over"        // a claim or a commit came after a later message, with no right to
	wrongClaim    breach = "wrong claims"       // a claimed turn ran again, or a draft was sent after a no
	brokenPause   breach = "broken pauses"      // a claim or a commit came in spite of a pause, or a handover did not hold
	wrongSay      breach = "wrong says"         // one was sent twice, changed, or out of its place
	unsent        breach = "unsent"             // a say, or a reply that the observer was told of, has not reached the webhook
	unobserved    breach = "unobserved"         // a message, a control or a reply has no event
	wrongEvent    breach = "wrong events"       // one came under two ids, changed, or out of order
	unanswered    breach = "unanswered waits"   // a caller has no result, or none that the observer bears out
	wrongResult   breach = "wrong results"      // a caller was not told what became of its message
)

// breaches describes each case of each breach.
type breaches map[breach][]string

func (b breaches) add(kind breach, format string, args ...any) {
	b[kind] = append(b[kind], fmt.Sprintf(format, args...))
}

func (b breaches) String() string {
	var counts []string
	for _, kind := range []breach{
		lost, doubled, stale, misordered, mismatched, lostUpdate, doubledUpdate, torn, skewed, missingSeat, untoldSeat, wrongState, strayWake, unfinished,
		passedOver, wrongClaim, brokenPause, wrongSay, unsent, unobserved, wrongEvent, unanswered, wrongResult,
	} {
		counts = append(counts, fmt.Sprint(kind, " ", len(b[kind])))
	}
	return strings.Join(counts, ", ")
}

func (b breaches) fail(t *testing.T) {
	t.Helper()
	for _, kind := range slices.Sorted(maps.Keys(b)) {
		cases := b[kind]
		t.Errorf("%d %s, such as:\n%s", len(cases), kind, strings.Join(cases[:min(len(cases), 5)], "\n"))
	}
}

// turnHistory is what the producers, the model and the webhook saw.
type turnHistory struct {
	accepted map[message]acceptance
	calls    []modelCall
	replies  []reply // as they arrived
}

// findings are what a check of a history counted, and the promises that it found broken.
type findings struct {
	totals
	broken breaches
}

// check holds only accepted messages against turngate: one that was refused may
// have been stored or not, so all that it may not be is answered twice.
func (h turnHistory) check() findings {
	found := findings{totals{messages: len(h.accepted), calls: len(h.calls)}, breaches{}}
	answered := map[message]bool{}
	for _, replies := range h.firstCopies(&found) {
		h.checkOrder(replies, found.broken)
		slices.SortStableFunc(replies, func(a, b reply) int { return cmp.Compare(a.Seq, b.Seq) })
		for i := range replies {
			replies[i].Answers = markAnswered(replies[i], answered, found.broken)
		}
		h.checkFreshness(replies, found.broken)
	}
	for m := range h.accepted {
		if !answered[m] {
			found.broken.add(lost, "%v", m)
		}
	}
	return found
}

// firstCopies groups replies by conversation. It drops repeats, which may come at any time.
func (h turnHistory) firstCopies(found *findings) map[string][]reply {
	byID, byConversation := map[string]reply{}, map[string][]reply{}
	for _, r := range h.replies {
		switch first, known := byID[r.ID]; {
		case known && first.Text == r.Text && first.Seq == r.Seq:
			found.repeats++
		case known:
			found.broken.add(doubled, "%+v came after %+v", r, first)
		default:
			byID[r.ID], byConversation[r.Conversation] = r, append(byConversation[r.Conversation], r)
			if found.replies++; r.Overtaken {
				found.overtaken++
			}
			if h.generated(r).IsZero() || !slices.Equal(strings.Split(r.Text, "\n")[1:], r.Answers) {
				found.broken.add(mismatched, "%+v", r)
			}
		}
	}
	return byConversation
}

// call is the number that a reply's text begins with, or -1.
func (r reply) call() int {
	call := -1
	_, _ = fmt.Sscan(r.Text, &call)
	return call
}

// generated is when the model finished the call that r's text names, or zero.
func (h turnHistory) generated(r reply) time.Time {
	if call := r.call(); call >= 0 && call < len(h.calls) {
		return h.calls[call].finished
	}
	return time.Time{}
}

func (h turnHistory) checkOrder(arrivals []reply, broken breaches) {
	var newestReply, newestMessage uint64
	for _, r := range arrivals {
		inOrder := r.Seq > newestReply
		newestReply = max(newestReply, r.Seq)
		for _, id := range r.Answers {
			if ack, known := h.accepted[message{r.Conversation, id}]; known {
				inOrder = inOrder && ack.seq >= newestMessage
				newestMessage = max(newestMessage, ack.seq)
			}
		}
		if !inOrder {
			broken.add(misordered, "%+v", r)
		}
	}
}

// markAnswered returns the messages that r is the first to answer.
func markAnswered(r reply, answered map[message]bool, broken breaches) (ids []string) {
	for _, id := range r.Answers {
		if m := (message{r.Conversation, id}); answered[m] {
			broken.add(doubled, "%v, the second time by %+v", m, r)
		} else {
			answered[m], ids = true, append(ids, id)
		}
	}
	return ids
}

// checkFreshness walks backwards with the earliest message that later replies answer.
// That preceded a commit if its sequence is lower. Without trusting sequences, it
// did if it was accepted before the model had finished.
func (h turnHistory) checkFreshness(commits []reply, broken breaches) {
	left := acceptance{seq: math.MaxUint64}
	for _, r := range slices.Backward(commits) {
		acceptedFirst := !left.at.IsZero() && left.at.Before(h.generated(r))
		if !r.Overtaken && (left.seq < r.Seq || acceptedFirst) {
			broken.add(stale, "%+v ignores the message at %d", r, left.seq)
		}
		for _, id := range r.Answers {
			if ack, known := h.accepted[message{r.Conversation, id}]; known {
				if left.seq = min(left.seq, ack.seq); left.at.IsZero() || ack.at.Before(left.at) {
					left.at = ack.at
				}
			}
		}
	}
}

// documentHistory has, for each path, the lines that were acknowledged to a
// writer or shown to a reader. Every write adds one line that is like no other.
type documentHistory map[string]map[string]bool

func (h documentHistory) saw(path, content string) {
	if h[path] == nil {
		h[path] = map[string]bool{}
	}
	for line := range strings.Lines(content) {
		h[path][line] = true
	}
}

// check takes the content that each path had in the end.
func (h documentHistory) check(final map[string]string, broken breaches) {
	for path, seen := range h {
		kept := map[string]bool{}
		for line := range strings.Lines(final[path]) {
			if kept[line] {
				broken.add(doubledUpdate, "%q in %s", line, path)
			}
			kept[line] = true
		}
		for line := range seen {
			if !kept[line] {
				broken.add(lostUpdate, "%q in %s", line, path)
			}
		}
	}
}
