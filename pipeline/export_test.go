package pipeline

import (
	"net/http"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

// InProcess returns the options that connect a test to the embedded server without a socket.
func (p *Pipeline) InProcess() []nats.Option { return p.host.process.embedded.ClientOptions() }

// Traffic is how many messages the host has sent to NATS and received from it.
func (h *Host) Traffic() uint64 {
	stats := h.process.conn.Stats()
	return stats.OutMsgs + stats.InMsgs
}

// InProcess returns the options that connect a test to the embedded server without a socket.
func (h *Host) InProcess() []nats.Option { return h.process.embedded.ClientOptions() }

// Sent is how many messages the pipeline has sent to NATS.
func (p *Pipeline) Sent() uint64 { return p.host.process.conn.Stats().OutMsgs }

// CallThrough replaces the transport of the calls to models, receivers and chat services. Call it before the first turn.
func (p *Pipeline) CallThrough(transport http.RoundTripper) {
	p.host.process.client.Transport = transport
}

// Register adds a chat service until the test ends. The test must not be parallel.
func Register(t *testing.T, service channel.Service) {
	before := services
	services = append(slices.Clone(before), service)
	t.Cleanup(func() { services = before })
}
