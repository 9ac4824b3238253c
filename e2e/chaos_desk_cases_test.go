package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// play makes the history of one conversation from words, each a second after the one before:
//
//	m1, s1         a message or a say is accepted
//	pause, resume  a control is accepted
//	draft:m1,m2    the model finishes a draft for those messages, or for a wake-up if there are none
//	claim:200      that draft's claim gets this status
//	reply:WORD     that draft is committed and delivered; the word is optional
//	fail:no_room   its turn fails; the error is optional
//	handover       the reply before has paused the conversation
//	cancel         that reply has not arrived after all, and its delivery is cancelled
//	said:s1        the say is sent
//	joined:m1      a caller gets this result; also replied, failed and taken_over
func play(script string) deskHistory {
	p := player{deskHistory: deskHistory{
		turnHistory{accepted: map[message]acceptance{}},
		deskRecords{says: map[message]acceptance{}, waits: map[message][]waitResult{}},
	}}
	for word := range strings.FieldsSeq(script) {
		p.now.seq++
		p.now.at = time.Unix(int64(p.now.seq), 0)
		verb, argument, _ := strings.Cut(word, ":")
		p.do(verb, argument)
	}
	return p.deskHistory
}

type player struct {
	deskHistory
	now     acceptance
	newest  string   // message
	pending []string // in the latest draft
	last    reply
}

func (p *player) do(verb, argument string) {
	call := len(p.calls) - 1
	switch verb {
	case "pause", "resume":
		p.controls = append(p.controls, control{"ann", verb, p.now})
		p.observe(event{Type: verb, Seq: p.now.seq})
	case "draft":
		p.pending = strings.FieldsFunc(argument, func(r rune) bool { return r == ',' })
		p.calls = append(p.calls, modelCall{turn: "turn after " + p.last.ID, finished: p.now.at})
	case "claim":
		status, _ := strconv.Atoi(argument)
		p.claims = append(p.claims, claim{conversation: "ann", call: call, messages: p.pending, status: status})
	case "reply":
		lines := append([]string{fmt.Sprint(call, " ", argument)}, p.pending...)
		p.send(reply{Turn: p.calls[call].turn, Text: strings.Join(lines, "\n"), Answers: p.pending, Overtaken: !slices.Contains(p.pending, p.newest)})
	case "said":
		p.send(reply{Role: "staff", Text: argument, Answers: []string{argument}})
	case "fail":
		p.observe(event{Type: "failure", Seq: p.now.seq, Failure: failureEvent{Stage: "turn", Answers: p.pending, Error: strings.ReplaceAll(argument, "_", " ")}})
	case "handover":
		p.observe(event{Type: "pause", Seq: p.last.Seq})
	case "cancel":
		p.replies = p.replies[:len(p.replies)-1]
		p.observe(event{Type: "failure", Seq: p.now.seq, Failure: failureEvent{Stage: "delivery", Turn: p.last.Turn, Result: "cancelled"}})
	case "replied", "joined", "failed", "taken_over":
		m := message{"ann", argument}
		result := waitResult{Seq: p.accepted[m].seq, Result: verb}
		if verb == "replied" {
			result.Reply = p.last
		}
		p.waits[m] = append(p.waits[m], result)
	default:
		p.accept(verb)
	}
}

func (p *player) accept(id string) {
	if strings.HasPrefix(id, "s") {
		p.says[message{"ann", id}] = p.now
		return
	}
	p.accepted[message{"ann", id}] = p.now
	p.newest = id
	p.observe(event{Type: "message", Seq: p.now.seq, Message: struct{ ID string }{id}})
}

func (p *player) send(r reply) {
	r.ID, r.Conversation, r.Seq = fmt.Sprint("reply", p.now.seq), "ann", p.now.seq
	p.last = r
	p.replies = append(p.replies, r)
	p.observe(event{Type: "reply", Seq: r.Seq, Reply: r})
}

func (p *player) observe(e event) {
	e.ID, e.Conversation = fmt.Sprint("event", len(p.events)), "ann"
	p.events = append(p.events, e)
}

func TestTheCheckerCountsBadTurnsAtTheDesk(t *testing.T) {
	const answerM2 = " draft:m2 reply"
	for _, c := range []struct {
		name, script string
		want         map[breach]int
	}{
		{"a say in a burst", "m1 s1 m2 draft:m1,m2 claim:200 reply said:s1 joined:m1", nil},
		{"a say before a burst", "s1 m1 said:s1 draft:m1 reply replied:m1", nil},
		{"a say that is not sent", "s1", map[breach]int{unsent: 1}},
		{"a say sent twice", "s1 said:s1 said:s1", map[breach]int{wrongSay: 1}},
		{"says swapped", "s1 s2 said:s2 said:s1", map[breach]int{wrongSay: 1}},
		{"a say before an earlier turn", "m1 s1 said:s1 draft:m1 reply", map[breach]int{wrongSay: 1}},
		{"a say after a later turn", "s1 m1 draft:m1 reply said:s1", map[breach]int{wrongSay: 1}},

		{"a say hides a message from a claim", "m1 s1 m2 draft:m1 claim:200 reply said:s1" + answerM2, map[breach]int{passedOver: 1}},
		{"a say hides a message from a seat", "m1 s1 m2 draft:m1 reply:yours said:s1" + answerM2, map[breach]int{passedOver: 1}},
		{"a message just before a commit", "m1 draft:m1 m2 reply" + answerM2, map[breach]int{passedOver: 1}},
		{"a message that may follow a prepare", "m1 draft:m1 m2 reply:yours" + answerM2, nil},
		{"a message after a claim", "m1 draft:m1 claim:200 m2 reply" + answerM2, nil},
		{"a protected draft", "m1" + strings.Repeat(" draft:m1", maxDiscards+1) + " m2 reply" + answerM2, nil},
		{"a draft protected too soon", "m1" + strings.Repeat(" draft:m1", maxDiscards) + " m2 reply" + answerM2, map[breach]int{passedOver: 1}},
		{"a wake-up in spite of a message", "m1 draft:m1 reply m2 draft reply" + answerM2, map[breach]int{passedOver: 1}},

		{"a claimed turn fails", "m1 draft:m1 claim:0 fail failed:m1", nil},
		{"a turn's documents have no room", "m1 draft:m1 fail:no_room failed:m1", nil},
		{"an unclaimed turn fails", "m1 draft:m1 fail", map[breach]int{lost: 1}},
		{"a claimed turn runs again", "m1 draft:m1 claim:200 draft:m1 reply", map[breach]int{wrongClaim: 1}},
		{"two drafts are granted", "m1 draft:m1 claim:200 draft:m1 claim:200 fail", map[breach]int{wrongClaim: 1}},
		{"a reply after a no", "m1 draft:m1 claim:409 reply", map[breach]int{wrongClaim: 1}},

		{"a pause takes over", "m0 pause m1 s1 said:s1 resume m2 joined:m0 taken_over:m1" + answerM2, nil},
		{"a pause outlasts its resume", "pause resume m1", map[breach]int{lost: 1}},
		{"a message skipped before a later pause", "m1 m2 draft:m2 reply pause", map[breach]int{lost: 1}},
		{"a commit after a pause", "m1 draft:m1 pause reply", map[breach]int{brokenPause: 1}},
		{"a pause that may follow a prepare", "m1 draft:m1 pause reply:yours", nil},
		{"a message from a pause is answered", "pause m1 resume draft:m1 reply", map[breach]int{brokenPause: 1}},
		{"a claim after a pause", "m1 pause draft:m1 claim:200", map[breach]int{brokenPause: 1}},
		{"a wake-up after a pause", "m1 draft:m1 reply pause resume draft reply", map[breach]int{brokenPause: 1}},
		{"a handover holds", "m1 resume draft:m1 reply:staff handover m2", nil},
		{"a handover has no pause", "m1 draft:m1 reply:staff", map[breach]int{brokenPause: 1}},
		{"an earlier resume undoes a handover", "m1 resume draft:m1 reply:staff handover m2" + answerM2, map[breach]int{brokenPause: 1}},
		{"a pause sets a reply aside", "m1 draft:m1 reply pause cancel", nil},
		{"a reply is cancelled with no pause", "m1 draft:m1 reply cancel", map[breach]int{lost: 1, unsent: 1}},

		{"two callers get the reply", "m1 m2 draft:m1,m2 reply replied:m1 replied:m2", map[breach]int{wrongResult: 1}},
		{"no caller gets the reply", "m1 draft:m1 reply joined:m1", map[breach]int{wrongResult: 1}},
		{"a caller gets another turn's reply", "m1 draft:m1 reply m2" + answerM2 + " replied:m1", map[breach]int{wrongResult: 1}},
		{"a repeat gets another result", "m1 m2 pause joined:m1 taken_over:m1", map[breach]int{wrongResult: 1}},
		{"joined to no turn", "pause m1 joined:m1", map[breach]int{wrongResult: 1}},
		{"a result before any end", "m1 taken_over:m1", map[breach]int{lost: 1, unanswered: 1}},
	} {
		t.Run(c.name, func(t *testing.T) { expectBreaches(t, play(c.script).check().broken, c.want) })
	}
}

func TestTheCheckerBlamesNoClaimForAnObserverThatIsBehind(t *testing.T) {
	h := play("m1 m2 draft:m1,m2 claim:200")
	h.events = h.events[:1]
	expectBreaches(t, h.check().broken, map[breach]int{lost: 2, unobserved: 1})
}

func TestTheCheckerCountsBadDeliveriesAndEvents(t *testing.T) {
	const theResume, theMessage, theReply, theSay = 0, 1, 2, 3 // the events
	without := func(i int) func(*deskHistory) {
		return func(h *deskHistory) { h.events = slices.Delete(h.events, i, i+1) }
	}
	again := func(i int, change func(*event)) func(*deskHistory) {
		return func(h *deskHistory) {
			h.events = append(h.events, h.events[i])
			change(&h.events[len(h.events)-1])
		}
	}
	for name, c := range map[string]struct {
		tamper func(*deskHistory)
		want   map[breach]int
	}{
		"a late copy":              {again(theMessage, func(*event) {}), nil},
		"a copy that differs":      {again(theMessage, func(e *event) { e.body = "other" }), map[breach]int{wrongEvent: 1}},
		"a copy under another id":  {again(theResume, func(e *event) { e.ID = "other" }), map[breach]int{wrongEvent: 1}},
		"a message stored twice":   {again(theMessage, func(e *event) { e.ID, e.Seq = "other", 99 }), map[breach]int{wrongEvent: 1, wrongSay: 1}},
		"no event for a control":   {without(theResume), map[breach]int{unobserved: 1}},
		"no event for a message":   {without(theMessage), map[breach]int{unobserved: 1}},
		"no event for a reply":     {without(theReply), map[breach]int{unobserved: 1}},
		"events swapped":           {func(h *deskHistory) { slices.Reverse(h.events[theReply:]) }, map[breach]int{wrongEvent: 1}},
		"an event with other text": {func(h *deskHistory) { h.events[theReply].Reply.Text = "0" }, map[breach]int{wrongEvent: 1}},
		"a say with another role":  {func(h *deskHistory) { h.events[theSay].Reply.Role, h.replies[1].Role = "assistant", "assistant" }, map[breach]int{wrongSay: 1}},
		"a say arrives too soon":   {func(h *deskHistory) { slices.Reverse(h.replies) }, map[breach]int{wrongSay: 1}},
		"a say does not arrive":    {func(h *deskHistory) { h.replies = h.replies[:1] }, map[breach]int{unsent: 1}},
		"a caller has no result":   {func(h *deskHistory) { h.waits[message{"ann", "m1"}] = nil }, map[breach]int{unanswered: 1}},
		"a say's copy differs": {func(h *deskHistory) {
			h.replies = append(h.replies, h.replies[1])
			h.replies[2].Text = "other"
		}, map[breach]int{wrongSay: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			h := play("resume m1 s1 draft:m1 reply said:s1")
			c.tamper(&h)
			expectBreaches(t, h.check().broken, c.want)
		})
	}
}
