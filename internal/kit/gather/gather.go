// Package gather has a connection on which the writes of many goroutines share one system call.
//
// Go runs the goroutine that was woken last first, so a client's flusher sends each request by itself, even while
// others are about to add theirs. This connection lets those run first. If there are none, it waits for nothing.
package gather

import (
	"net"
	"runtime"
	"sync"
	"time"
)

const (
	// mostPending is how many bytes may wait before a write blocks.
	mostPending = 64 << 10
	// closeTime is how long a closed connection may take to send what is left.
	closeTime = time.Second
)

// Dialer makes such connections.
type Dialer struct {
	// Timeout bounds a dial. WriteTimeout bounds each write to the network, in place of a caller's deadline.
	Timeout, WriteTimeout time.Duration
}

// Dial connects to an address.
func (d Dialer) Dial(network, address string) (net.Conn, error) {
	raw, err := (&net.Dialer{Timeout: d.Timeout}).Dial(network, address)
	if err != nil {
		return nil, err
	}
	return Wrap(raw, d.WriteTimeout), nil
}

type conn struct {
	net.Conn
	timeout time.Duration

	mu      sync.Mutex
	changed sync.Cond
	pending []byte
	spare   []byte // the buffer that was sent last
	sending bool
	err     error // why it takes no more writes
}

// Wrap makes such a connection of one that is open.
func Wrap(raw net.Conn, writeTimeout time.Duration) net.Conn {
	c := &conn{Conn: raw, timeout: writeTimeout}
	c.changed.L = &c.mu
	return c
}

// Write returns once the last of p is queued. If sending fails later, the connection closes, so its reader finds out.
func (c *conn) Write(p []byte) (queued int, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for queued < len(p) && c.err == nil {
		fits := min(len(p)-queued, mostPending-len(c.pending))
		if fits == 0 {
			c.changed.Wait()
			continue
		}
		c.pending = append(c.pending, p[queued:queued+fits]...)
		queued += fits
		if !c.sending {
			c.sending = true
			go c.send()
		}
	}
	return queued, c.err
}

// send runs until nothing is pending.
func (c *conn) send() {
	for more := true; more; {
		runtime.Gosched()
		_, err := c.Conn.Write(c.takePending())
		more = c.sent(err)
	}
}

// takePending also sets the deadline for sending it.
func (c *conn) takePending() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending, c.spare = c.spare[:0], c.pending
	c.changed.Broadcast()
	if c.err == nil {
		_ = c.Conn.SetWriteDeadline(time.Now().Add(c.timeout)) // If it fails, so does the write.
	}
	return c.spare
}

// sent takes the result of a write to the network, and reports whether there is more to send.
func (c *conn) sent(err error) (more bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		c.pending, c.err = nil, err
		_ = c.Conn.Close() // The write's error is the one to tell.
	}
	c.sending = len(c.pending) > 0
	c.changed.Broadcast()
	return c.sending
}

// Close first sends what has been written.
func (c *conn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = net.ErrClosed
	c.changed.Broadcast()
	_ = c.Conn.SetWriteDeadline(time.Now().Add(closeTime)) // It fails only if the connection is closed already.
	for c.sending {
		c.changed.Wait()
	}
	return c.Conn.Close()
}

// SetDeadline applies only to reads.
func (c *conn) SetDeadline(t time.Time) error { return c.SetReadDeadline(t) }

// SetWriteDeadline does nothing, because a write has returned before it is sent.
func (c *conn) SetWriteDeadline(time.Time) error { return nil }
