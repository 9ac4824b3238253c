package store

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/kit/backoff"
)

// Errors from the server that the jetstream package has no name for.
const (
	codeAccountExceeded      jetstream.ErrorCode = 10002
	codeNoPeers              jetstream.ErrorCode = 10005
	codeTooManyStreams       jetstream.ErrorCode = 10027
	codeMemoryExceeded       jetstream.ErrorCode = 10028
	codeStorageExceeded      jetstream.ErrorCode = 10047
	codeStreamFailed         jetstream.ErrorCode = 10051
	codeInvalidStream        jetstream.ErrorCode = 10052
	codeDeleteFailed         jetstream.ErrorCode = 10057
	codeSubjectOverlap       jetstream.ErrorCode = 10065
	codeReplicasNotSupported jetstream.ErrorCode = 10074
)

const (
	grantPermissions = "grant the permissions that docs/production.md lists"
	makeRoom         = "free some storage on NATS or raise its limit, or ask for less with TURNGATE_MAX_STORAGE_MB"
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
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w; check the host in TURNGATE_NATS_URL, or set TURNGATE_NATS_CA", untrusted)
	}
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && fixFor(refusal) != "" {
		return fmt.Errorf("%w; %s", err, fixFor(refusal))
	}
	return nil
}

// fixFor is empty for a refusal that may pass.
func fixFor(refusal *jetstream.APIError) string {
	fix, known := map[jetstream.ErrorCode]string{
		jetstream.JSErrCodeJetStreamNotEnabled:           "start the server with -js, or on a leaf node set TURNGATE_NATS_DOMAIN to where JetStream is",
		jetstream.JSErrCodeJetStreamNotEnabledForAccount: "enable JetStream on the server and for this account",
		jetstream.JSErrCodeMaximumConsumersLimit:         "turngate needs 2 consumers, and one more with TURNGATE_EVENTS_URL; raise the limit on consumers, or delete some",
		codeTooManyStreams:                               needsStreams,
		codeReplicasNotSupported:                         "set TURNGATE_REPLICAS=1, or use a cluster",
		codeSubjectOverlap:                               "choose another TURNGATE_NAMESPACE",
		codeStorageExceeded:                              makeRoom,
		codeAccountExceeded:                              makeRoom,
	}[refusal.ErrorCode]
	// These come from workers that start together.
	races := []jetstream.ErrorCode{jetstream.JSErrCodeStreamNameInUse, jetstream.JSErrCodeConsumerNameExists, jetstream.JSErrCodeConsumerExists}
	switch {
	case known:
		return fix
	case refusal.ErrorCode == codeNoPeers:
		// The servers that are missing may still be starting, but full ones stay full.
		if strings.HasSuffix(refusal.Description, "placement, insufficient storage") {
			return makeRoom
		}
	case slices.Contains(races, refusal.ErrorCode):
	case refusal.Code == http.StatusBadRequest, refusal.ErrorCode == codeInvalidStream:
		return "compare the limits of the server and the account with docs/production.md"
	}
	return ""
}

// explain replaces a timeout with its cause, if the connection's last error has become one
// meanwhile. NATS answers a request that is not permitted only on the connection as a whole.
func explain(err, earlier, latest error) error {
	_, explained := errors.AsType[mistake](err)
	if !explained && newlyDenied(earlier, latest) {
		return mistake(latest.Error() + "; " + grantPermissions)
	}
	return err
}

func newlyDenied(earlier, latest error) bool {
	return errors.Is(latest, nats.ErrPermissionViolation) && !errors.Is(latest, earlier)
}

// cancelIfDenied spares start-up the wait for an answer that will not come. It returns when ctx ends.
func cancelIfDenied(ctx context.Context, cancel context.CancelFunc, conn *nats.Conn, earlier error) {
	for range backoff.Storage.Tries(ctx) {
		if newlyDenied(earlier, conn.LastError()) {
			cancel()
		}
	}
}

// limitIn is the limit with which a refusal about something ends, or empty. NATS tells a client some limits in no other way.
func limitIn(err error, about string) string {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	if !ok || !strings.Contains(refusal.Description, about) {
		return ""
	}
	_, limit, _ := strings.Cut(refusal.Description, " limit of ")
	return limit
}
