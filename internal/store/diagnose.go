package store

import (
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/stream"
)

// Errors from the server that the jetstream package has no name for.
const (
	codeMemoryExceeded       jetstream.ErrorCode = 10028
	codeSubjectOverlap       jetstream.ErrorCode = 10065
	codeReplicasNotSupported jetstream.ErrorCode = 10074
)

// mistake is an error that waiting cannot mend.
type mistake string

func (m mistake) Error() string { return string(m) }

// diagnose returns err with its fix if it is hopeless, and nil if it may pass.
func diagnose(conn *nats.Conn, err error) error {
	if _, ok := errors.AsType[mistake](err); ok {
		return err
	}
	if conn.IsClosed() {
		return fmt.Errorf("NATS refused the connection (%w); check TURNGATE_NATS_URL and its credentials", conn.LastError())
	}
	if fix := fixFor(err); fix != "" {
		return fmt.Errorf("%w; %s", err, fix)
	}
	return nil
}

func fixFor(err error) string {
	return map[jetstream.ErrorCode]string{
		jetstream.JSErrCodeJetStreamNotEnabled:           "start the server with -js",
		jetstream.JSErrCodeJetStreamNotEnabledForAccount: "enable JetStream on the server and for this account",
		codeReplicasNotSupported:                         "set TURNGATE_REPLICAS=1, or use a cluster",
		codeSubjectOverlap:                               "choose another TURNGATE_NAMESPACE",
		codeMemoryExceeded:                               "allow the account memory storage, for timers and leases",
	}[stream.ErrorCode(err)]
}

// checkServer refuses a server on which turns would fail later, and less clearly.
func checkServer(conn *nats.Conn) error {
	var major, minor int
	version := conn.ConnectedServerVersion()
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
		return errAway
	}
	if major == 2 && minor < 12 {
		return mistake("the NATS server is version " + version + "; upgrade it to 2.12 or later")
	}
	if conn.MaxPayload() < limits.NATSPayload {
		return mistake(fmt.Sprintf("the NATS server's max_payload is %d; raise it to %d", conn.MaxPayload(), limits.NATSPayload))
	}
	return nil
}
