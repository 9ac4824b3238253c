package pipeline

import "github.com/nats-io/nats.go"

// InProcess returns the options that connect a test to the embedded server without a socket.
func (p *Pipeline) InProcess() []nats.Option { return p.host.process.embedded.ClientOptions() }

// Traffic is how many messages the host has sent to NATS and received from it.
func (h *Host) Traffic() uint64 {
	stats := h.process.conn.Stats()
	return stats.OutMsgs + stats.InMsgs
}

// InProcess returns the options that connect a test to the embedded server without a socket.
func (h *Host) InProcess() []nats.Option { return h.process.embedded.ClientOptions() }
