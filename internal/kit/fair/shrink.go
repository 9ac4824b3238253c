package fair

// Shrink frees all but size of what a granted entry holds. It is for one that had to ask for the most that it might need.
func (s *Scheduler[T]) Shrink(e *Entry[T], size int) {
	l := e.lane
	freed := e.size - max(size, 1)
	if l == nil || !e.granted || freed <= 0 {
		return
	}
	s.change(l.owner, func(*owner[T]) {
		e.size -= freed
		l.held -= freed
		s.held[l.class] -= freed
	})
}

// Shrink is [Scheduler.Shrink]. It may be called on the zero ticket.
func (t Ticket) Shrink(size int) {
	if t.pool != nil {
		t.pool.change(func() { t.pool.scheduler.Shrink(t.entry, size) })
	}
}
