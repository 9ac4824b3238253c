package fair

import (
	"cmp"
	"math"
)

// Class says how urgent a request is.
type Class int

const (
	// Person is work that somebody waits for.
	Person Class = iota
	// Background is a wake-up, a retry or a part of a bulk action.
	Background
	classes
)

const (
	// patience is how many people may overtake background work that has room to go.
	patience = 4
	// backgroundPerFree is how much background work may be under way for each unit that it leaves free.
	backgroundPerFree = 3
)

// Request asks for a part of the capacity. The zero value is one slot for a person, in a pool that has no owners.
type Request struct {
	// Owner is a bot or a conversation. It is empty if all requests have the same one, which may then take everything.
	Owner string
	Class Class
	// Size is taken to be at least 1, and at most the capacity.
	Size int
	// Rank orders an owner's requests of one class, the lowest first. Equals go in the order of their arrival.
	Rank uint64
}

// Entry is a request that waits or has been granted.
type Entry[T any] struct {
	position
	Value   T
	lane    *lane[T] // nil once it is removed
	size    int
	rank    uint64
	arrival uint64
	granted bool
}

func (e *Entry[T]) compare(other *Entry[T]) int {
	return cmp.Or(cmp.Compare(e.rank, other.rank), cmp.Compare(e.arrival, other.arrival))
}

// lane is one owner's requests of one class.
type lane[T any] struct {
	position
	owner   *owner[T]
	class   Class
	held    int
	served  uint64 // when it last had a grant, by the scheduler's count
	waiting ordered[*Entry[T]]
}

func (l *lane[T]) compare(other *lane[T]) int {
	return cmp.Or(cmp.Compare(l.held, other.held), cmp.Compare(l.turn(), other.turn()))
}

// turn is since when a lane has waited for its next grant.
func (l *lane[T]) turn() uint64 { return max(l.served, l.waiting.first().arrival) }

type owner[T any] struct {
	name       string
	enrolments int
	limit      int
	lanes      [classes]lane[T]
}

func (o *owner[T]) held() int { return o.lanes[Person].held + o.lanes[Background].held }

// withinLimit reports whether an owner's own limit allows an entry.
func (o *owner[T]) withinLimit(e *Entry[T]) bool {
	left := o.limit - o.held() - min(e.size, max(o.limit, 1))
	return left >= 0 && (e.lane.class == Person || leavesRoom(e.lane.held, e.size, left))
}

// leavesRoom reports whether background work that holds so much may grow by size, with left remaining free.
func leavesRoom(held, size, left int) bool {
	return held == 0 || (held+size-1)/backgroundPerFree < left
}

// Scheduler decides which request is granted next. Each has a value of type T. It is not safe for concurrent use.
type Scheduler[T any] struct {
	capacity  int
	held      [classes]int
	owners    map[string]*owner[T]
	ready     [classes]ordered[*lane[T]] // the lanes whose first entry is within its owner's limit
	enrolled  int                        // owners
	holders   int                        // owners that hold anything
	overtaken int                        // people who have gone ahead of the background work that waits
	count     uint64                     // of arrivals and grants
}

// NewScheduler returns a scheduler with all of its capacity free.
func NewScheduler[T any](capacity int) *Scheduler[T] {
	return &Scheduler[T]{capacity: capacity, owners: map[string]*owner[T]{}}
}

// Enrol says that an owner may ask at any time, until the matching [Scheduler.Leave].
// An owner need not enrol, but only one that is known to be alone may take everything.
func (s *Scheduler[T]) Enrol(name string) {
	s.change(s.owner(name), func(o *owner[T]) { o.enrolments++ })
}

// Leave undoes one [Scheduler.Enrol].
func (s *Scheduler[T]) Leave(name string) {
	s.change(s.owner(name), func(o *owner[T]) { o.enrolments-- })
}

// Limit sets the most that an enrolled owner may hold. With 0, its requests wait and hold up nobody else's.
func (s *Scheduler[T]) Limit(name string, most int) {
	s.change(s.owner(name), func(o *owner[T]) { o.limit = most })
}

// Add lets a request wait. The caller must end it with [Scheduler.Remove].
func (s *Scheduler[T]) Add(r Request, value T) *Entry[T] {
	s.count++
	o := s.owner(r.Owner)
	e := &Entry[T]{Value: value, lane: &o.lanes[r.Class], size: max(min(r.Size, s.capacity), 1), rank: r.Rank, arrival: s.count}
	s.change(o, func(*owner[T]) { e.lane.waiting.add(e) })
	return e
}

// Next returns the entry that may be granted now, or nil.
func (s *Scheduler[T]) Next() *Entry[T] {
	next := s.candidate(Person)
	if next == nil || s.overtaken >= patience {
		next = cmp.Or(s.candidate(Background), next)
	}
	if next == nil || next.size > s.free() {
		return nil
	}
	return next
}

// candidate returns the first entry of a class, unless it would leave too little for others. It may not fit yet.
func (s *Scheduler[T]) candidate(class Class) *Entry[T] {
	if len(s.ready[class]) == 0 {
		return nil
	}
	l := s.ready[class].first()
	e := l.waiting.first()
	left := s.free() - e.size
	if class == Background && !leavesRoom(s.held[Background], e.size, left) {
		return nil
	}
	if l.held > 0 && !s.isAlone(l.owner) && l.held*s.holders > left {
		return nil
	}
	return e
}

func (s *Scheduler[T]) isAlone(o *owner[T]) bool {
	return o.name == "" || o.enrolments > 0 && s.enrolled == 1
}

func (s *Scheduler[T]) free() int { return s.capacity - s.held[Person] - s.held[Background] }

// Grant gives the entry that [Scheduler.Next] has returned what it asked for.
func (s *Scheduler[T]) Grant(e *Entry[T]) {
	l := e.lane
	s.count++
	s.held[l.class] += e.size
	e.granted = true
	s.change(l.owner, func(*owner[T]) {
		l.waiting.remove(e)
		l.held += e.size
		l.served = s.count
	})
	if l.class == Background {
		s.overtaken = 0
	} else if len(l.owner.lanes[Background].waiting) > 0 || len(s.ready[Background]) > 0 {
		s.overtaken++
	}
}

// Remove withdraws an entry that waits, or frees what it holds. It may be called again.
func (s *Scheduler[T]) Remove(e *Entry[T]) {
	l := e.lane
	if l == nil {
		return
	}
	s.change(l.owner, func(*owner[T]) {
		if e.granted {
			l.held -= e.size
			s.held[l.class] -= e.size
		} else {
			l.waiting.remove(e)
		}
	})
	e.lane = nil
}

func (s *Scheduler[T]) owner(name string) *owner[T] {
	o := s.owners[name]
	if o == nil {
		o = &owner[T]{name: name, limit: math.MaxInt}
		o.lanes = [classes]lane[T]{{owner: o, class: Person}, {owner: o, class: Background}}
		s.owners[name] = o
	}
	return o
}

// change applies an edit to an owner, and keeps right all that depends on it. An owner with nothing left is forgotten.
func (s *Scheduler[T]) change(o *owner[T], edit func(*owner[T])) {
	s.enrolled -= min(o.enrolments, 1)
	s.holders -= min(o.held(), 1)
	for class := range classes {
		s.ready[class].remove(&o.lanes[class])
	}
	edit(o)
	s.enrolled += min(o.enrolments, 1)
	s.holders += min(o.held(), 1)
	waiting := 0
	for class := range classes {
		l := &o.lanes[class]
		waiting += len(l.waiting)
		if len(l.waiting) > 0 && o.withinLimit(l.waiting.first()) {
			s.ready[class].add(l)
		}
	}
	if waiting == 0 && o.held() == 0 && o.enrolments == 0 {
		delete(s.owners, o.name)
	}
}
