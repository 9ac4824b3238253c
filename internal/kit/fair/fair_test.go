package fair

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// ask adds a request n times, with a name as its value.
func ask(s *Scheduler[string], n int, r Request, name string) {
	for range n {
		s.Add(r, name)
	}
}

// grantAll grants what may go now.
func grantAll(s *Scheduler[string]) (granted []*Entry[string]) {
	for e := s.Next(); e != nil; e = s.Next() {
		s.Grant(e)
		granted = append(granted, e)
	}
	return granted
}

// order ends each grant at once, and returns their names.
func order(s *Scheduler[string]) string {
	var names strings.Builder
	for e := s.Next(); e != nil; e = s.Next() {
		s.Grant(e)
		s.Remove(e)
		names.WriteString(e.Value)
	}
	return names.String()
}

func TestAFloodLeavesRoomForANewcomer(t *testing.T) {
	wakeUp := Request{Owner: "a", Class: Background}
	for name, c := range map[string]struct {
		capacity, limit int
		enrolled        []string
		flood, newcomer Request
		took, left      int
	}{
		"a lone owner's people":         {64, 64, []string{"a"}, Request{Owner: "a"}, Request{Owner: "a"}, 64, 0},
		"a lone owner of one slot":      {1, 1, []string{"a"}, wakeUp, Request{Owner: "a"}, 1, 0},
		"a lone owner of two slots":     {2, 2, []string{"a"}, wakeUp, Request{Owner: "a"}, 1, 1},
		"a lone owner's wake-ups":       {64, 64, []string{"a"}, wakeUp, Request{Owner: "a"}, 48, 16},
		"wake-ups under a limit":        {64, 4, []string{"a", "b"}, wakeUp, Request{Owner: "a"}, 3, 1},
		"one of two owners":             {64, 64, []string{"a", "b"}, Request{Owner: "a"}, Request{Owner: "b"}, 32, 11},
		"wake-ups of one of two owners": {64, 64, []string{"a", "b"}, wakeUp, Request{Owner: "a"}, 32, 16},
		"owners that did not enrol":     {100, 0, nil, Request{Owner: "a", Size: 10}, Request{Owner: "b", Size: 10}, 5, 2},
		"no owners":                     {8, 0, nil, Request{}, Request{}, 8, 0},
		"more than the capacity":        {8, 0, nil, Request{Size: 9}, Request{}, 1, 0},
	} {
		s := NewScheduler[string](c.capacity)
		for _, owner := range c.enrolled {
			s.Enrol(owner)
			s.Limit(owner, c.limit)
		}
		ask(s, 100, c.flood, "")
		took := len(grantAll(s))
		ask(s, 100, c.newcomer, "")
		if left := len(grantAll(s)); took != c.took || left != c.left {
			t.Errorf("%s: the flood got %d and the newcomer %d, want %d and %d", name, took, left, c.took, c.left)
		}
	}
}

func TestPeopleGoFirstAndStarveNoBackgroundWork(t *testing.T) {
	s := NewScheduler[string](1)
	ask(s, 3, Request{Class: Background}, "w")
	ask(s, 9, Request{}, "p")
	if got := order(s); got != "ppppwppppwpw" {
		t.Errorf("the order was %s", got)
	}
}

func TestOwnersTakeTurnsAndEachKeepsItsRanks(t *testing.T) {
	s := NewScheduler[string](1)
	for rank, name := range []string{"d", "c", "b", "a"} {
		s.Add(Request{Owner: "letters", Rank: uint64(9 - rank)}, name)
	}
	ask(s, 2, Request{Owner: "digits"}, "1")
	if got := order(s); got != "a1b1cd" {
		t.Errorf("the order was %s", got)
	}
}

func TestAnOwnerWithALimitOfNoneHoldsUpNobody(t *testing.T) {
	s := NewScheduler[string](1)
	s.Enrol("paused")
	s.Limit("paused", 0)
	s.Add(Request{Owner: "paused"}, "p")
	s.Add(Request{Owner: "other", Class: Background}, "o")
	before := order(s)
	s.Limit("paused", 1)
	if after := order(s); before != "o" || after != "p" {
		t.Errorf("%q went during the pause, and %q after it", before, after)
	}
}

func TestSmallRequestsDoNotOvertakeALargeOne(t *testing.T) {
	s := NewScheduler[string](10)
	s.Add(Request{Owner: "a", Size: 5}, "a")
	held := grantAll(s)
	s.Add(Request{Owner: "b", Size: 8}, "B")
	s.Add(Request{Owner: "c"}, "c")
	before := order(s)
	s.Remove(held[0])
	if after := order(s); before != "" || after != "Bc" {
		t.Errorf("%q went before there was room, and %q after", before, after)
	}
}

func TestAnyScheduleKeepsTheCapacityServesAllAndLeavesNothing(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		capacity := 1 + random.IntN(20)
		s := NewScheduler[string](capacity)
		var live []*Entry[string]
		for step := 0; step < 200 || len(live) > 0; step++ {
			if step < 200 && random.IntN(3) > 0 {
				r := Request{Owner: string(rune('a' + random.IntN(4))), Class: Class(random.IntN(2)), Size: random.IntN(6), Rank: random.Uint64N(5)}
				live = append(live, s.Add(r, ""))
			} else if len(live) > 0 {
				i := random.IntN(len(live))
				s.Remove(live[i])
				live = slices.Delete(live, i, i+1)
			}
			grantAll(s)
			held := 0
			for _, e := range live {
				if e.granted {
					held += e.size
				}
			}
			if held > capacity || held != capacity-s.free() || held == 0 && len(live) > 0 {
				t.Fatalf("seed %d: %d requests hold %d of %d, and %d is free", seed, len(live), held, capacity, s.free())
			}
		}
		if len(s.owners) > 0 || s.holders != 0 {
			t.Fatalf("seed %d: %d owners and %d holders are left", seed, len(s.owners), s.holders)
		}
	}
}

func TestAPoolPassesOnWhatIsReleased(t *testing.T) {
	p := NewPool(2)
	defer p.Enrol("a")()
	leave := p.Enrol("b")
	r := Request{Owner: "a"}
	first, _ := p.TryAcquire(r)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := p.Acquire(ended, r); !errors.Is(err, context.Canceled) {
		t.Fatalf("asking for the other owner's room ended with %v", err)
	}
	second := p.Join(r)
	leave()
	<-second.Ready()
	if _, ok := p.TryAcquire(r); ok {
		t.Fatal("a full pool granted a request")
	}
	first.Release()
	first.Release()
	if _, err := p.Acquire(t.Context(), r); err != nil {
		t.Fatal(err)
	}
	if _, ok := p.TryAcquire(r); ok {
		t.Fatal("a second release freed a slot")
	}
}
