package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
)

// maxDiscards is the default of MAX_DISCARDS.
const maxDiscards = 5

// deskRecords is what staff, waiting callers, claims and the observer were told.
type deskRecords struct {
	says     map[message]acceptance
	controls []control
	claims   []claim
	waits    map[message][]waitResult
	events   []event // as they arrived
}

// control is a pause or a resume that was accepted.
type control struct {
	conversation, kind string
	acceptance
}

type claim struct {
	conversation string
	call         int
	messages     []string
	status       int // 0 if no answer has come
}

type waitResult struct {
	Seq    uint64
	Result string
	Reply  reply
}

type deskHistory struct {
	turnHistory
	deskRecords
}

// check adds the rules for the observer, says, pauses, claims and waits to those for turns.
func (h deskHistory) check() findings {
	stories := h.stories()
	found := h.turns(stories).check()
	h.checkEvents(found.broken)
	h.checkDeliveries(stories, found.broken)
	for m, ack := range h.says {
		stories.of(m.conversation).checkSay(m, ack.seq, found.broken)
	}
	for _, c := range h.claims {
		h.checkClaim(c, stories.of(c.conversation), found.broken)
	}
	for m, results := range h.waits {
		stories.of(m.conversation).checkWait(m, results, found.broken)
	}
	for _, s := range stories {
		h.checkCommits(s, found.broken)
	}
	return found
}

// turns is the history that the rules for turns and effects hold for. It has no says, and no
// message that was rightly left unanswered. A reply that a pause has set aside counts as delivered.
func (h deskHistory) turns(stories stories) turnHistory {
	turns := turnHistory{maps.Clone(h.accepted), h.calls, h.arrivals(stories)}
	turns.replies = slices.DeleteFunc(turns.replies, reply.isSay)
	maps.DeleteFunc(turns.accepted, func(m message, _ acceptance) bool {
		s := stories.of(m.conversation)
		return s.hasRightlyFailed(m.id) || s.isTakenOver(m.id)
	})
	return turns
}

// arrivals puts each reply that a pause has set aside where it would have arrived.
func (h deskHistory) arrivals(stories stories) []reply {
	arrivals := slices.Clone(h.replies)
	for _, s := range stories {
		for _, aside := range s.setAside {
			next := slices.IndexFunc(arrivals, func(r reply) bool { return r.Conversation == aside.Conversation && r.Seq >= aside.Seq })
			if next < 0 {
				next = len(arrivals)
			}
			arrivals = slices.Insert(arrivals, next, aside)
		}
	}
	return arrivals
}

func (r reply) isSay() bool { return r.Role != "" }

// has reports whether the agent has put a word, such as [seated], after the call's number.
func (r reply) has(word string) bool {
	first, _, _ := strings.Cut(r.Text, "\n")
	return strings.HasSuffix(first, word)
}

// checkDeliveries requires that the webhook and the observer got the same replies and says, and the webhook in order.
func (h deskHistory) checkDeliveries(stories stories, broken breaches) {
	arrived, newest := map[string]reply{}, map[string]reply{}
	for _, r := range h.arrivals(stories) {
		if first, isRepeat := arrived[r.ID]; isRepeat {
			if r.isSay() && !reflect.DeepEqual(r, first) {
				broken.add(wrongSay, "%+v came after %+v", r, first)
			}
			continue
		}
		arrived[r.ID] = r
		if before := newest[r.Conversation]; before.Seq < r.Seq {
			newest[r.Conversation] = r
		} else if r.isSay() || before.isSay() {
			broken.add(wrongSay, "%+v came after %+v", r, before)
		}
	}
	for _, s := range stories {
		for _, observed := range slices.Concat(s.replies, s.said) {
			r, found := arrived[observed.ID]
			delete(arrived, observed.ID)
			if !found {
				broken.add(unsent, "%+v", observed)
			} else if !reflect.DeepEqual(r, observed) {
				broken.add(wrongEvent, "the observer got %+v, and the webhook %+v", observed, r)
			}
		}
	}
	for _, r := range arrived {
		broken.add(unobserved, "%+v", r)
	}
}

// checkSay requires that the say at seq is sent once, and in its place: after the says
// and the turns that began before it, and before those that began after it.
func (s *story) checkSay(m message, seq uint64, broken breaches) {
	sent := slices.DeleteFunc(slices.Clone(s.said), func(r reply) bool { return !slices.Contains(r.Answers, m.id) })
	if len(sent) == 0 {
		broken.add(unsent, "the say %v", m)
		return
	}
	said := sent[0]
	if len(sent) > 1 || said.Text != m.id || said.Role != "staff" {
		broken.add(wrongSay, "%v was sent as %+v", m, sent)
	}
	for _, r := range s.said {
		if r.Seq < said.Seq && s.says[r.Text] > seq {
			broken.add(wrongSay, "%+v went before %+v", r, said)
		}
	}
	for _, r := range s.replies {
		if first, _ := s.span(r.Answers); first > 0 && (first < seq) != (r.Seq < said.Seq) {
			broken.add(wrongSay, "%+v was stored at %d, and is out of order with %+v, whose turn began at %d", said, seq, r, first)
		}
	}
}

// checkClaim requires that a draft which was told yes was fresh, and is the only one to act on
// its messages or answer them. A draft that was told no sends nothing.
func (h deskHistory) checkClaim(c claim, s *story, broken breaches) {
	for _, id := range c.messages {
		r, isAnswered := s.answers[id]
		isAnotherGranted := slices.ContainsFunc(s.claims[id], func(other claim) bool { return other.status == http.StatusOK && other.call < c.call })
		if c.status == http.StatusOK && (isAnotherGranted || isAnswered && r.call() != c.call) {
			broken.add(wrongClaim, "%+v was granted, and another draft has acted on %s or answered it", c, id)
			break
		}
		if c.status == http.StatusConflict && isAnswered && r.call() == c.call {
			broken.add(wrongClaim, "%+v was refused, and yet sent %+v", c, r)
			break
		}
	}
	first, last := s.span(c.messages)
	if c.status != http.StatusOK || first == 0 || last == 0 { // An observer that is behind may lack some of the messages.
		return
	}
	asked := h.calls[c.call].finished
	if later, found := firstAfter(s.messages, last, func(m entry) bool { return m.acceptedBefore(asked) }); found {
		broken.add(passedOver, "%+v was granted after the message at %d", c, later.seq)
	}
	if _, paused := firstAfter(s.pauses, first, func(p entry) bool { return p.acceptedBefore(asked) }); paused || s.isPausedAt(first) {
		broken.add(brokenPause, "%+v was granted", c)
	}
}

// checkCommits requires that no reply passes over a later message or a pause, whether or not it is marked as overtaken.
func (h deskHistory) checkCommits(s *story, broken breaches) {
	var answered, previous uint64 // the newest message that has a reply, and the reply before this one
	for _, r := range s.replies {
		first, last := s.span(r.Answers)
		answered = max(answered, last)
		// A reply with a seat is fresh as of its prepare, and all that is known of that is that it follows the model's answer.
		isBeforeAnswer := func(e entry) bool { return e.acceptedBefore(h.generated(r)) }
		isBeforeCommit := func(e entry) bool { return isBeforeAnswer(e) || e.seq < r.Seq && !r.has(seated) }

		if later, found := firstAfter(s.messages, answered, isBeforeCommit); found && !h.mayOvertake(r, s) {
			broken.add(passedOver, "%+v was committed after the message at %d", r, later.seq)
		}
		began := cmp.Or(first, previous) // A wake-up has no message, and the reply before it has asked for it.
		if _, paused := firstAfter(s.pauses, began, isBeforeCommit); paused || s.isPausedAt(began) {
			broken.add(brokenPause, "%+v was committed", r)
		}
		if paused := slices.ContainsFunc(s.pauses, func(p entry) bool { return p.seq == r.Seq }); paused != r.has(handsOver) {
			broken.add(brokenPause, "whether %+v has paused its conversation is %t", r, paused)
		}
		previous = r.Seq
	}
}

// mayOvertake reports whether a reply's draft may have been claimed or protected. Discards cannot be seen
// from outside, but each takes a new message and, unless it is cancelled at once, a call of the model.
func (h deskHistory) mayOvertake(r reply, s *story) bool {
	if len(r.Answers) > 0 && slices.ContainsFunc(s.claims[r.Answers[0]], func(c claim) bool { return c.call == r.call() }) {
		return true
	}
	drafts := 0
	for _, call := range h.calls {
		if call.turn == r.Turn {
			drafts++
		}
	}
	return max(drafts, len(r.Answers)) > maxDiscards
}

// checkWait requires that each request for a message got what became of it, and only a turn's newest message the reply.
func (s *story) checkWait(m message, results []waitResult, broken breaches) {
	if len(results) == 0 {
		broken.add(unanswered, "%v", m)
	}
	r, isAnswered := s.answers[m.id]
	turn, ending := r.Answers, "replied"
	if !isAnswered {
		turn, ending = s.failures[m.id].Answers, "failed"
	}
	for _, got := range results {
		want := waitResult{Seq: s.seqs[m.id], Result: "joined"}
		switch {
		case len(turn) > 0 && turn[len(turn)-1] == m.id:
			want.Result, want.Reply = ending, r
		case len(turn) > 0:
		case s.isTakenOver(m.id) && (got.Result != "joined" || !s.isNextTakenOver(m.id)):
			want.Result = "taken_over" // Nothing shows how many messages a pause has ended together.
		case !s.isTakenOver(m.id):
			broken.add(unanswered, "%v got %+v, and nothing shows such an end", m, got)
			continue
		}
		if !reflect.DeepEqual(got, want) || got.Result != results[0].Result {
			broken.add(wrongResult, "%v got %+v, and not %+v", m, results, want)
			return
		}
	}
}

// String counts what the rules have had to go on.
func (r deskRecords) String() string {
	claims, results, events := map[int]int{}, map[string]int{}, map[string]int{}
	for _, c := range r.claims {
		claims[c.status]++
	}
	for _, got := range r.waits {
		if len(got) > 0 {
			results[got[0].Result]++
		}
	}
	for _, e := range firstEvents(r.events) {
		events[strings.TrimSpace(e.Type+" "+e.Failure.Stage)]++
	}
	return fmt.Sprintf("%d says, claims by status %v, waits %v, events %v", len(r.says), claims, results, events)
}

// isThin reports whether some rule has had nothing to go on.
func (r deskRecords) isThin() bool {
	isPaused := slices.ContainsFunc(r.controls, func(c control) bool { return c.kind == "pause" })
	isClaimed := slices.ContainsFunc(r.claims, func(c claim) bool { return c.status == http.StatusOK })
	return len(r.says) == 0 || len(r.waits) == 0 || !isPaused || !isClaimed
}
