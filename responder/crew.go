package responder

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/names"
)

// The subjects of the crew are <namespace>.worker.<to>.<verb>.
const (
	toAll = "all"

	verbHello  = "hello"  // the body names a worker that is alive
	verbBye    = "bye"    // or one that takes no more messages
	verbNews   = "news"   // the body is a key that has a new message
	verbInput  = "input"  // the body is an input to take over
	verbClaim  = "claim"  // the body names a draft, and the answer is claimFresh or empty
	verbBounce = "bounce" // .<peer>.<ack subject>: NATS found nobody to take an input
)

// crew is the workers that this one has heard from lately.
//
// The consumer scatters a burst over all workers, which would then contend
// for its counter, timer and lease. So each forwards a message to the one that
// the conversation hashes to. That is only a saving: a forwarded message is
// still unacknowledged, and two workers that disagree meet at the lease.
type crew struct {
	conn      *nats.Conn
	namespace names.Namespace
	self      string
	patience  time.Duration

	mu      sync.Mutex
	heard   map[string]time.Time
	retired bool
}

func newCrew(conn *nats.Conn, namespace names.Namespace, self string, patience time.Duration) *crew {
	return &crew{conn: conn, namespace: namespace, self: self, patience: patience, heard: map[string]time.Time{}}
}

// listener takes what other workers send.
type listener struct {
	input func(input)
	claim func(*nats.Msg)
	news  func(names.Key)
}

// join listens to the other workers until leave is called.
func (c *crew) join(on listener) (leave func(), err error) {
	listen := func(to string) (*nats.Subscription, error) {
		prefix := c.namespace.Worker(to, "")
		return c.conn.Subscribe(prefix+">", func(msg *nats.Msg) {
			c.hear(strings.TrimPrefix(msg.Subject, prefix), msg, on)
		})
	}
	shared, sharedErr := listen(toAll)
	own, ownErr := listen(c.self)
	c.greet()
	return func() { _, _ = shared.Unsubscribe(), own.Unsubscribe() }, errors.Join(sharedErr, ownErr)
}

func (c *crew) hear(subject string, msg *nats.Msg, on listener) {
	body := msg.Data
	switch verb, rest, _ := strings.Cut(subject, "."); verb {
	case verbHello:
		if c.meet(string(body)) {
			c.greet()
		}
	case verbBye:
		c.forget(string(body))
	case verbNews:
		on.news(names.Key(body))
	case verbInput:
		if in, ok := decodeInput(body); ok {
			on.input(in)
		}
	case verbClaim:
		on.claim(msg)
	case verbBounce:
		peer, ack, _ := strings.Cut(rest, ".")
		c.forget(peer)
		answer(c.conn, []input{{Ack: ack}}, redeliverAfter(0))
	}
}

// meet reports whether peer is new.
func (c *crew) meet(peer string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if peer == c.self {
		return false
	}
	_, known := c.heard[peer]
	c.heard[peer] = time.Now()
	return !known
}

func (c *crew) forget(peer string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.heard, peer)
}

func (c *crew) greet() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.retired {
		c.broadcast(verbHello, c.self)
	}
}

func (c *crew) retire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retired = true
	c.broadcast(verbBye, c.self)
}

// announce tells whichever worker holds a conversation's lease that it has news.
func (c *crew) announce(key names.Key) { c.broadcast(verbNews, string(key)) }

func (c *crew) broadcast(verb, body string) {
	_ = c.conn.Publish(c.namespace.Worker(toAll, verb), []byte(body)) // Nothing rests on it.
}

// forward sends a message to its conversation's worker, and returns false if that is this one.
func (c *crew) forward(in input) bool {
	owner := c.owner(in.Key)
	if owner == c.self {
		return false
	}
	bounce := c.namespace.Worker(c.self, verbBounce, owner, in.Ack)
	return c.conn.PublishRequest(c.namespace.Worker(owner, verbInput), bounce, in.encode()) == nil
}

// owner uses rendezvous hashing, so a worker that comes or goes moves only its own share.
func (c *crew) owner(key names.Key) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	owner := c.self
	for peer, heard := range c.heard {
		if time.Since(heard) > c.patience {
			delete(c.heard, peer)
		} else if weight(peer, key) > weight(owner, key) {
			owner = peer
		}
	}
	return owner
}

func weight(worker string, key names.Key) uint64 {
	sum := sha256.Sum256([]byte(worker + string(key)))
	return binary.BigEndian.Uint64(sum[:])
}
