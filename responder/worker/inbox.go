package worker

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/turngate/turngate/internal/kit/fair"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// inbox has a mailbox, and a goroutine, for each conversation whose messages this worker holds.
type inbox struct {
	places *fair.Pool
	owner  string

	mu        sync.Mutex
	mailboxes map[names.Key]*mailbox
	latest    uint64 // the highest sequence that has been filed
	closed    bool
	running   sync.WaitGroup
}

// mailbox is one conversation's unacknowledged messages, in log order.
type mailbox struct {
	inbox       *inbox
	key         names.Key
	place       fair.Ticket
	inputs      []input // guarded by inbox.mu
	people      int     // how many of them a person waits for; guarded by inbox.mu
	wake        chan struct{}
	nudged      atomic.Bool
	redelivered atomic.Bool
}

func newInbox(places *fair.Pool, owner string) *inbox {
	return &inbox{places: places, owner: owner, mailboxes: map[names.Key]*mailbox{}}
}

// add files a message, and starts serve if its mailbox is new. It returns
// false if the inbox is closed, or has no room for its class; the consumer then delivers it again.
func (b *inbox) add(in input, serve func(*mailbox)) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	m := b.mailboxes[in.Key]
	if b.closed {
		return false
	}
	if m == nil {
		place, ok := b.places.TryAcquire(fair.Request{Owner: b.owner, Class: in.Class})
		if !ok {
			return false
		}
		m = &mailbox{inbox: b, key: in.Key, place: place, wake: make(chan struct{}, 1)}
		b.mailboxes[in.Key] = m
		b.running.Go(func() { serve(m) })
	}
	b.latest = max(b.latest, in.Seq)
	in.touched = time.Now()
	if in.Redelivered {
		m.redelivered.Store(true)
	}
	if i, held := m.find(in.Seq); held {
		m.people -= peopleIn(m.inputs[i])
		m.inputs[i] = in
	} else {
		m.inputs = slices.Insert(m.inputs, i, in)
	}
	m.people += peopleIn(in)
	m.signal()
	return true
}

func peopleIn(inputs ...input) (people int) {
	for _, in := range inputs {
		if in.Class == fair.Person {
			people++
		}
	}
	return people
}

// newest is the highest sequence of any conversation's message so far.
func (b *inbox) newest() uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.latest
}

// nudge tells a conversation that another worker has a message for it.
func (b *inbox) nudge(key names.Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if m := b.mailboxes[key]; m != nil {
		m.nudged.Store(true)
		m.signal()
	}
}

// overdue returns the messages that the consumer has not heard of for age, and counts them as touched.
func (b *inbox) overdue(now time.Time, age time.Duration) (inputs []input) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, m := range b.mailboxes {
		for i, in := range m.inputs {
			if now.Sub(in.touched) >= age {
				m.inputs[i].touched = now
				inputs = append(inputs, in)
			}
		}
	}
	return inputs
}

func (b *inbox) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
}

func (b *inbox) wait() { b.running.Wait() }

func (m *mailbox) signal() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

func (m *mailbox) find(seq uint64) (int, bool) {
	return slices.BinarySearchFunc(m.inputs, seq, func(in input, seq uint64) int { return cmp.Compare(in.Seq, seq) })
}

// after returns the messages later than seq.
func (m *mailbox) after(seq uint64) (arrivals []turn.Arrival) {
	m.inbox.mu.Lock()
	defer m.inbox.mu.Unlock()
	i, _ := m.find(seq + 1)
	for _, in := range m.inputs[i:] {
		arrivals = append(arrivals, in.Arrival)
	}
	return arrivals
}

// newest is the sequence of the last message, or 0.
func (m *mailbox) newest() uint64 {
	m.inbox.mu.Lock()
	defer m.inbox.mu.Unlock()
	if len(m.inputs) == 0 {
		return 0
	}
	return m.inputs[len(m.inputs)-1].Seq
}

// oldest is the sequence of the first message, or 0.
func (m *mailbox) oldest() uint64 {
	m.inbox.mu.Lock()
	defer m.inbox.mu.Unlock()
	if len(m.inputs) == 0 {
		return 0
	}
	return m.inputs[0].Seq
}

// class says whether a person waits for any of the messages.
func (m *mailbox) class() fair.Class {
	m.inbox.mu.Lock()
	defer m.inbox.mu.Unlock()
	if m.people > 0 {
		return fair.Person
	}
	return fair.Background
}

// takeThrough removes and returns the messages up to seq.
func (m *mailbox) takeThrough(seq uint64) []input {
	m.inbox.mu.Lock()
	defer m.inbox.mu.Unlock()
	i, _ := m.find(seq + 1)
	taken := m.inputs[:i:i]
	m.inputs = m.inputs[i:]
	m.people -= peopleIn(taken...)
	return taken
}

// closeIfEmpty checks and removes in one step, so that no message is left without a goroutine.
func (m *mailbox) closeIfEmpty() bool {
	m.inbox.mu.Lock()
	defer m.inbox.mu.Unlock()
	if len(m.inputs) > 0 {
		return false
	}
	delete(m.inbox.mailboxes, m.key)
	m.place.Release()
	return true
}
