package events

import (
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/stream"
)

// cursor tells the entries that a relay has not had from those that the consumer delivers again.
type cursor struct {
	delivery uint64 // the number of the last delivery
	newest   uint64 // the highest sequence that has been delivered
	// The relay has had every entry after start. Of those up to start, it has had the earlier ones.
	start   uint64
	earlier map[uint64]bool
}

func newCursor(position jetstream.SequenceInfo, inherited []pending) *cursor {
	c := &cursor{delivery: position.Consumer, newest: position.Stream, start: position.Stream, earlier: map[uint64]bool{}}
	for _, p := range inherited {
		c.earlier[p.seq] = true
	}
	return c
}

// advance takes the next delivery, and reports whether its entry is new to the relay. It fails if a
// delivery was lost, since that one comes again only after later ones, and going on would break the order.
func (c *cursor) advance(seq, delivery uint64) (isNew bool, err error) {
	c.delivery++
	switch {
	case delivery != c.delivery:
		return false, stream.ErrGap
	case seq > c.newest:
		c.newest = seq
		return true, nil
	case seq <= c.start && !c.earlier[seq]:
		// A frozen relay's late acknowledgement has hidden this one from the count. It is better late than lost.
		c.earlier[seq] = true
		return true, nil
	default:
		return false, nil
	}
}
