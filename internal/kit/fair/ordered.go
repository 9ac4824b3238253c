package fair

import "container/heap"

// position is an item's index in its heap plus one, and 0 while it is in none.
type position int

func (p *position) place() *position { return p }

type item[I any] interface {
	place() *position
	compare(other I) int
}

// ordered is a heap from which any item can be removed.
type ordered[I item[I]] []I

func (h ordered[I]) first() I { return h[0] }

func (h *ordered[I]) add(item I) { heap.Push(h, item) }

func (h *ordered[I]) remove(item I) {
	if at := *item.place(); at > 0 {
		heap.Remove(h, int(at)-1)
	}
}

func (h ordered[I]) Len() int           { return len(h) }
func (h ordered[I]) Less(i, j int) bool { return h[i].compare(h[j]) < 0 }

func (h ordered[I]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	*h[i].place(), *h[j].place() = position(i+1), position(j+1)
}

func (h *ordered[I]) Push(pushed any) {
	item, _ := pushed.(I)
	*h = append(*h, item)
	*item.place() = position(len(*h))
}

func (h *ordered[I]) Pop() any {
	last := len(*h) - 1
	item := (*h)[last]
	clear((*h)[last:])
	*h = (*h)[:last]
	*item.place() = 0
	return item
}
