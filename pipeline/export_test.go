package pipeline

import "github.com/nats-io/nats.go"

// InProcess returns the options that connect a test to the embedded server without a socket.
func (p *Pipeline) InProcess() []nats.Option { return p.host.process.embedded.ClientOptions() }
