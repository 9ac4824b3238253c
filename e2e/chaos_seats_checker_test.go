package e2e

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// draft is what a call of the box office was shown, and what it asked for.
type draft struct {
	conversation   string
	state, wokenBy string // Each is the number of an earlier call, or empty.
	refused        bool   // It was shown a refusal.
	asksToWake     bool
}

// effectHistory is what the box office saw, and what its documents held after the last of the replies.
type effectHistory struct {
	turnHistory
	drafts map[int]draft // by call
	shows  []string
}

type effectFindings struct {
	seats, refusals, wakeUps int
	broken                   breaches
}

// check may be called at any time. Only what it counts as unfinished can still come right.
func (h effectHistory) check() effectFindings {
	found := effectFindings{broken: breaches{}}
	told, newest := map[int]bool{}, map[string]int{}
	for conversation, replies := range h.firstCopies(&findings{broken: breaches{}}) {
		slices.SortFunc(replies, func(a, b reply) int { return cmp.Compare(a.Seq, b.Seq) })
		if _, hasEffects := h.drafts[replies[0].call()]; !hasEffects {
			continue
		}
		for _, r := range replies {
			if r.has(seated) {
				told[r.call()] = true
			}
		}
		newest[conversation] = replies[len(replies)-1].call()
		h.checkSuccession(replies, &found)
	}
	h.checkSeats(told, newest, &found)
	for _, d := range h.drafts {
		if d.refused {
			found.refusals++
		}
	}
	return found
}

// checkSuccession holds each of a conversation's replies to the state and the wake-up of the one before.
func (h effectHistory) checkSuccession(replies []reply, found *effectFindings) {
	var before reply
	for _, r := range replies {
		d, want := h.drafts[r.call()], ""
		if before.ID != "" {
			want = strconv.Itoa(before.call())
		}
		if d.state != want {
			found.broken.add(wrongState, "%+v was shown %q, and not %q", r, d.state, want)
		}
		if d.wokenBy != "" {
			found.wakeUps++
			if d.wokenBy != want || !h.drafts[before.call()].asksToWake {
				found.broken.add(strayWake, "%+v has the wake-up of call %s, and follows %+v", r, d.wokenBy, before)
			}
		}
		before = r
	}
	if h.drafts[before.call()].asksToWake {
		found.broken.add(unfinished, "the wake-up of %+v has not come", before)
	}
}

// checkSeats takes the calls whose reply gave a seat, and the call of each conversation's newest reply.
func (h effectHistory) checkSeats(told map[int]bool, newest map[string]int, found *effectFindings) {
	taken := map[int]bool{}
	for show, content := range h.shows {
		seats := strings.Fields(content)
		if len(seats) > seatsPerShow {
			found.broken.add(untoldSeat, "%s is oversold: %v", showPath(show), seats)
		}
		for _, seat := range seats {
			call, _ := strconv.Atoi(seat)
			switch conversation := h.drafts[call].conversation; {
			case taken[call]:
				found.broken.add(untoldSeat, "call %d has a second seat in %s", call, showPath(show))
			case told[call]:
				found.seats++
			case newest[conversation] > call:
				found.broken.add(untoldSeat, "call %d has a seat in %s, and %s was never told", call, showPath(show), conversation)
			default:
				found.broken.add(unfinished, "call %d has a seat in %s, and no reply yet", call, showPath(show))
			}
			taken[call] = true
		}
	}
	for call := range told {
		if !taken[call] {
			found.broken.add(missingSeat, "%s was told so by call %d", h.drafts[call].conversation, call)
		}
	}
}

func TestTheCheckerCountsBadEffects(t *testing.T) {
	const booking, discarded, next, woken, wrong, wokenAgain = "0 yours", "1 yours", "2", "3", "4", "5"
	drafts := map[int]draft{
		0: {conversation: "ann", asksToWake: true},
		1: {conversation: "ann", state: "0"},
		2: {conversation: "ann", state: "0"},
		3: {conversation: "ann", state: "0", wokenBy: "0"},
		4: {conversation: "ann", state: "1"},
		5: {conversation: "ann", state: "3", wokenBy: "0"},
	}
	for name, c := range map[string]struct {
		texts []string
		show  string
		want  map[breach]int
	}{
		"a message calls the wake-up off": {[]string{booking, next}, "0\n", nil},
		"the wake-up comes":               {[]string{booking, woken}, "0\n", nil},
		"the wake-up is still to come":    {[]string{booking}, "0\n", map[breach]int{unfinished: 1}},
		"a reply is still to come":        {[]string{booking}, "0\n1\n", map[breach]int{unfinished: 2}},
		"told, with no seat":              {[]string{booking, discarded}, "0\n", map[breach]int{missingSeat: 1}},
		"a discarded draft's seat":        {[]string{booking, next}, "0\n1\n", map[breach]int{untoldSeat: 1}},
		"a seat taken twice":              {[]string{booking, next}, "0\n0\n", map[breach]int{untoldSeat: 1}},
		"a discarded draft's state":       {[]string{booking, wrong}, "0\n", map[breach]int{wrongState: 1}},
		"woken twice":                     {[]string{booking, woken, wokenAgain}, "0\n", map[breach]int{strayWake: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			h := effectHistory{drafts: drafts, shows: []string{c.show}}
			for i, text := range c.texts {
				h.replies = append(h.replies, reply{ID: text, Conversation: "ann", Seq: uint64(i), Text: text})
			}
			expectBreaches(t, h.check().broken, c.want)
		})
	}
}
