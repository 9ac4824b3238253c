package diff

// searchSteps bounds the work of one comparison, to about half a second. It is a count, and not a
// time, so that every worker gets the same answer. It is enough to reorder some 5,000 lines at will.
const searchSteps = 50_000_000

// search is Myers's algorithm for a shortest edit script, in its form for linear space.
type search struct {
	steps             int // how many are left
	forward, backward []int
	exact             bool
}

// align marks the lines outside a longest common subsequence, and reports whether it found one.
// Once the steps are used up, it marks all the lines of each stretch that is still undecided.
func align(a, b side) (exact bool) {
	diagonals := len(a.lines) + len(b.lines) + 3
	s := search{steps: searchSteps, forward: make([]int, diagonals), backward: make([]int, diagonals), exact: true}
	s.mark(a, b)
	return s.exact
}

func (s *search) mark(a, b side) {
	a, b = withoutCommonEnds(a, b)
	if len(a.lines) > 0 && len(b.lines) > 0 {
		if x, y, found := s.middle(a.lines, b.lines); found {
			s.mark(a.part(0, x), b.part(0, y))
			s.mark(a.part(x, len(a.lines)), b.part(y, len(b.lines)))
			return
		}
		s.exact = false
	}
	a.markAll()
	b.markAll()
}

func withoutCommonEnds(a, b side) (side, side) {
	start := CommonStart(a.lines, b.lines)
	end := CommonEnd(a.lines[start:], b.lines[start:])
	return a.part(start, len(a.lines)-end), b.part(start, len(b.lines)-end)
}

// CommonStart returns how many elements a and b begin with alike.
func CommonStart[E comparable](a, b []E) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// CommonEnd returns how many elements a and b end with alike.
func CommonEnd[E comparable](a, b []E) (n int) {
	for n < len(a) && n < len(b) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}

func (s side) part(start, end int) side {
	return side{lines: s.lines[start:end], changed: s.changed[start:end]}
}

func (s side) markAll() {
	for i := range s.changed {
		s.changed[i] = true
	}
}

// front is how far paths of one cost have come from a corner. A point is after x lines of a and y
// lines of b, and lies on the diagonal x - y + len(b) + 1. Every second diagonal from low to high is in use.
type front struct {
	x         []int // by diagonal
	low, high int
}

func frontAt(buffer []int, diagonal, x int) front {
	buffer[diagonal] = x
	return front{x: buffer, low: diagonal, high: diagonal}
}

// widen moves on to the diagonals that one more edit reaches. Their outer neighbours get a value that never wins.
// Where a path has come to the end of a text, the front draws in, since no shortest path lies beyond it.
func (f *front) widen(lower, higher bool, worst int) {
	if lower {
		f.low--
		f.x[f.low-1] = worst
	} else {
		f.low++
	}
	if higher {
		f.high++
		f.x[f.high+1] = worst
	} else {
		f.high--
	}
}

func (f *front) holds(diagonal int) bool {
	return f.low <= diagonal && diagonal <= f.high && (diagonal-f.low)%2 == 0
}

// middle finds a point halfway along a shortest path, by searching from both corners until they meet.
func (s *search) middle(a, b []int) (x, y int, found bool) {
	origin := len(b) + 1
	ahead, behind := frontAt(s.forward, origin, 0), frontAt(s.backward, len(a)+1, len(a))
	for s.steps > 0 {
		ahead.widen(ahead.x[ahead.low]-ahead.low+origin < len(b), ahead.x[ahead.high] < len(a), -1)
		for k := ahead.high; k >= ahead.low; k -= 2 {
			x = min(max(ahead.x[k-1]+1, ahead.x[k+1]), len(a), k-1)
			same := CommonStart(a[x:], b[x-k+origin:])
			ahead.x[k] = x + same
			s.steps -= 1 + same
			if behind.holds(k) && behind.x[k] <= ahead.x[k] {
				return ahead.x[k], ahead.x[k] - k + origin, true
			}
		}
		behind.widen(behind.x[behind.low] > 0, behind.x[behind.high]-behind.high+origin > 0, len(a)+1)
		for k := behind.high; k >= behind.low; k -= 2 {
			x = max(min(behind.x[k-1], behind.x[k+1]-1), 0, k-origin)
			same := CommonEnd(a[:x], b[:x-k+origin])
			behind.x[k] = x - same
			s.steps -= 1 + same
			if ahead.holds(k) && behind.x[k] <= ahead.x[k] {
				return behind.x[k], behind.x[k] - k + origin, true
			}
		}
	}
	return 0, 0, false
}
