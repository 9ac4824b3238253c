package worker

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/journal/feed"
	"github.com/turngate/turngate/internal/names"
)

// The subjects on which workers talk are <namespace>.worker.<to>.<verb>.
const (
	toAll = "all"

	verbHello  = "hello"  // the body names a worker that is alive
	verbBye    = "bye"    // or one that takes no more messages
	verbNews   = "news"   // the body is a key that has a new message
	verbInput  = "input"  // the body is an input to take over
	verbClaim  = "claim"  // the body names a draft, and the answer is claimFresh or empty
	verbBounce = "bounce" // .<peer>.<ack subject>: NATS found nobody to take an input

	verbUnwatched = "unwatched" // .<draft>: NATS found nobody to take a preview's first words
)

// peers is the workers that this one has heard from lately.
//
// The consumer scatters a burst over all workers, which would then contend
// for its counter, timer and lease. So each forwards a message to the one that
// the conversation hashes to. That is only a saving: a forwarded message is
// still unacknowledged, and two workers that disagree meet at the lease.
//
// A conversation hashes only to the workers that reach the most of its receivers,
// so one that lacks a token or the webhook leaves it to those that have them.
type peers struct {
	conn      *nats.Conn
	namespace names.Namespace
	self      string
	reach     reach
	patience  time.Duration

	mu      sync.Mutex
	heard   map[string]hello
	retired bool
}

// hello is when a worker was last heard from, and what it could reach.
type hello struct {
	at    time.Time
	reach reach
}

func newPeers(conn *nats.Conn, namespace names.Namespace, self string, own reach, patience time.Duration) *peers {
	return &peers{conn: conn, namespace: namespace, self: self, reach: own, patience: patience, heard: map[string]hello{}}
}

// listener takes what other workers send.
type listener struct {
	input     func(input)
	claim     func(*nats.Msg)
	news      func(names.Key)
	unwatched func(draft string)
}

// join listens to the other workers until leave is called.
func (p *peers) join(on listener) (leave func(), err error) {
	listen := func(to string) (*nats.Subscription, error) {
		prefix := p.namespace.Worker(to, "")
		return p.conn.Subscribe(prefix+">", func(msg *nats.Msg) {
			p.hear(strings.TrimPrefix(msg.Subject, prefix), msg, on)
		})
	}
	shared, sharedErr := listen(toAll)
	own, ownErr := listen(p.self)
	p.greet()
	return func() { _, _ = shared.Unsubscribe(), own.Unsubscribe() }, errors.Join(sharedErr, ownErr)
}

func (p *peers) hear(subject string, msg *nats.Msg, on listener) {
	body := msg.Data
	switch verb, rest, _ := strings.Cut(subject, "."); verb {
	case verbHello:
		if p.meet(string(body), msg.Header.Values(reachHeader)) {
			p.greet()
		}
	case verbBye:
		p.forget(string(body))
	case verbNews:
		on.news(names.Key(body))
	case verbInput:
		if in := (input{}); json.Unmarshal(body, &in) == nil {
			on.input(in)
		}
	case verbClaim:
		on.claim(msg)
	case verbUnwatched:
		if feed.HadNoWatcher(msg) {
			on.unwatched(rest)
		}
	case verbBounce:
		peer, ack, _ := strings.Cut(rest, ".")
		p.forget(peer)
		answer(p.conn, []input{{Ack: ack}}, redeliverAfter(0))
	}
}

// meet reports whether peer is new.
func (p *peers) meet(peer string, its reach) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if peer == p.self {
		return false
	}
	_, known := p.heard[peer]
	p.heard[peer] = hello{at: time.Now(), reach: its}
	return !known
}

func (p *peers) forget(peer string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.heard, peer)
}

func (p *peers) greet() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.retired {
		greeting := &nats.Msg{Subject: p.namespace.Worker(toAll, verbHello), Header: p.reach.header(), Data: []byte(p.self)}
		_ = p.conn.PublishMsg(greeting) // Another follows soon.
	}
}

func (p *peers) retire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.retired = true
	p.broadcast(verbBye, p.self)
}

// announce tells whichever worker holds a conversation's lease that it has news.
func (p *peers) announce(key names.Key) { p.broadcast(verbNews, string(key)) }

func (p *peers) broadcast(verb, body string) {
	_ = p.conn.Publish(p.namespace.Worker(toAll, verb), []byte(body)) // Nothing rests on it.
}

// forward sends a message to its conversation's worker, and returns false if that is this one.
func (p *peers) forward(in input) bool {
	owner, receivers := p.owner(in.Key)
	// A redelivery means that some worker failed, so it stays with one that is known to work, if that reaches as many.
	if owner == p.self || in.Redelivered && receivers == p.reach.count(in.Key) {
		return false
	}
	return p.send(owner, in)
}

func (p *peers) send(to string, in input) bool {
	bounce := p.namespace.Worker(p.self, verbBounce, to, in.Ack)
	body, _ := json.Marshal(in) // No field can fail.
	return p.conn.PublishRequest(p.namespace.Worker(to, verbInput), bounce, body) == nil
}

// passOn sends a message to the next worker in a ring, and returns false if there is none.
// The consumer would choose one by chance, and so might pass the right one over many times.
func (p *peers) passOn(in input) bool {
	in.Redelivered = true
	next, found := p.next(in.Key)
	return found && p.send(next, in)
}

// next returns the worker whose id follows this one's, among those that reach as many of a conversation's receivers.
func (p *peers) next(key names.Key) (peer string, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var ring []string
	for peer, last := range p.alive() {
		if last.reach.count(key) >= p.reach.count(key) {
			ring = append(ring, peer)
		}
	}
	if len(ring) == 0 {
		return "", false
	}
	slices.Sort(ring)
	place, _ := slices.BinarySearch(ring, p.self)
	return ring[place%len(ring)], true
}

// owner returns a conversation's worker, and how many of its receivers that reaches.
// It uses rendezvous hashing, so a worker that comes or goes moves only its own share.
func (p *peers) owner(key names.Key) (owner string, receivers int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	owner, receivers = p.self, p.reach.count(key)
	for peer, last := range p.alive() {
		if its := last.reach.count(key); its > receivers || its == receivers && weight(peer, key) > weight(owner, key) {
			owner, receivers = peer, its
		}
	}
	return owner, receivers
}

// alive forgets the workers that have fallen silent, and returns the others. The caller holds mu.
func (p *peers) alive() map[string]hello {
	maps.DeleteFunc(p.heard, func(_ string, last hello) bool { return time.Since(last.at) > p.patience })
	return p.heard
}

func weight(worker string, key names.Key) uint64 {
	sum := sha256.Sum256([]byte(worker + string(key)))
	return binary.BigEndian.Uint64(sum[:])
}
