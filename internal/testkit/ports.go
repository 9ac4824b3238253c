package testkit

import (
	"fmt"
	"net"
	"sync"
	"testing"
)

// The ports are below the range that the system hands out, so that no connection
// takes one before its process does, or while that restarts.
const firstPort, lastPort, portBlock = 12000, 32000, 500

// ports are those of the block that this process has claimed.
var ports struct {
	sync.Mutex
	claim net.Listener // on the block's first port, which keeps other test processes out of the block
	free  []string
}

// FreeAddr returns an address on loopback that nothing else listens on until the test ends.
func FreeAddr(t testing.TB) string {
	ports.Lock()
	defer ports.Unlock()
	for first := firstPort; ports.claim == nil && first < lastPort; first += portBlock {
		claimBlock(first)
	}
	if len(ports.free) == 0 {
		t.Fatal("no free port")
	}
	addr := ports.free[0]
	ports.free = ports.free[1:]
	t.Cleanup(func() {
		ports.Lock()
		defer ports.Unlock()
		ports.free = append(ports.free, addr)
	})
	return addr
}

// claimBlock tries all of a block's ports at once, and not each just before its use. A child process that starts
// during a try inherits the listener, and keeps the port busy for a moment.
func claimBlock(first int) {
	claim, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", first))
	if err != nil {
		return
	}
	ports.claim = claim
	for port := first + 1; port < first+portBlock; port++ {
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			ports.free = append(ports.free, listener.Addr().String())
			_ = listener.Close()
		}
	}
}
