package e2e

import (
	"net"
	"regexp"
	"sync"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
)

// network carries the routes between NATS nodes. A partition holds bytes back
// and closes nothing, as a real one does, so they arrive late once it heals.
type network struct {
	t        *testing.T
	mu       sync.Mutex
	changed  *sync.Cond
	isolated string // a node's name, or empty
}

// link is one connection. Its ends are named as each introduces itself.
type link struct{ ends [2]string }

var introduction = regexp.MustCompile(`"server_name":"(\w+)"`)

func newNetwork(t *testing.T) *network {
	n := &network{t: t}
	n.changed = sync.NewCond(&n.mu)
	t.Cleanup(n.heal)
	return n
}

func (n *network) isolate(name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.isolated = name
	n.changed.Broadcast()
}

func (n *network) heal() { n.isolate("") }

// proxy returns an address that leads to target.
func (n *network) proxy(target string) string {
	listener, err := net.Listen("tcp", testkit.FreeAddr(n.t))
	testkit.OK(n.t, err)
	n.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go n.connect(caller, target)
		}
	}()
	return listener.Addr().String()
}

func (n *network) connect(caller net.Conn, target string) {
	callee, err := net.Dial("tcp", target)
	if err != nil {
		_ = caller.Close()
		return
	}
	var l link
	go n.carry(&l, 0, caller, callee)
	n.carry(&l, 1, callee, caller)
}

func (n *network) carry(l *link, end int, from, to net.Conn) {
	defer func() { _ = to.Close() }()
	var greeting []byte
	buffer := make([]byte, 32<<10)
	for {
		size, err := from.Read(buffer)
		n.mu.Lock()
		if l.ends[end] == "" {
			greeting = append(greeting, buffer[:size]...)
			if match := introduction.FindSubmatch(greeting); match != nil {
				l.ends[end] = string(match[1])
			}
		}
		for n.isolated != "" && (l.ends[0] == n.isolated || l.ends[1] == n.isolated) {
			n.changed.Wait()
		}
		n.mu.Unlock()
		if err != nil {
			return
		}
		if _, err := to.Write(buffer[:size]); err != nil {
			return
		}
	}
}
