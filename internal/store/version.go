package store

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
)

// versionKey is where a stream's info has the version of the server that leads it.
const versionKey = "_nats.ver"

// version is the major, minor and patch number of a NATS server.
type version [3]int

var (
	// oldestLeaf is for a server that only passes requests on. One of 2.11 leaves the probes' traces unanswered.
	oldestLeaf = version{2, 12, 0}
	// Commits need atomic batches, which came in 2.12.0. Until these two fixes, NATS refused sound ones. There was no 2.13.
	fixedIn212, fixedIn214 = version{2, 12, 14}, version{2, 14, 4}
)

// parseVersion ignores a suffix such as "-RC.1". What cannot be read is older than any version.
func parseVersion(text string) (v version) {
	_, _ = fmt.Sscanf(text, "%d.%d.%d", &v[0], &v[1], &v[2])
	return v
}

func (v version) String() string { return fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2]) }

func (v version) before(other version) bool { return slices.Compare(v[:], other[:]) < 0 }

// checkJetStream refuses a version that cannot store every commit. Servers from before 2.11 do not name theirs in a stream's info.
func checkJetStream(text string) error {
	needed := fixedIn214
	v := parseVersion(text)
	if v.before(version{2, 13, 0}) {
		needed = fixedIn212
	}
	if !v.before(needed) {
		return nil
	}
	return mistake(fmt.Sprintf("the NATS server with JetStream is version %s, which fails commits of documents; upgrade it to %s or to the latest release",
		cmp.Or(text, "2.10 or older"), needed))
}

// checkServer refuses a connection on which turns would fail later, and less clearly.
// A leaf node may only pass requests on, so each stream's own server is checked when it answers.
func checkServer(js jetstream.JetStream) error {
	conn := js.Conn()
	text, payload := conn.ConnectedServerVersion(), conn.MaxPayload()
	hasJetStream, _ := conn.ConnectedServerJetStream()
	domain := js.Options().Domain
	holdsStreams := hasJetStream && (domain == "" || domain == conn.ConnectedDomain())
	switch {
	case text == "" && conn.LastError() != nil:
		return fmt.Errorf("%w (%w)", errAway, conn.LastError())
	case text == "":
		return errAway
	case payload < limits.NATSPayload:
		return mistake(fmt.Sprintf("the NATS server's max_payload is %d; raise it to %d", payload, limits.NATSPayload))
	case holdsStreams:
		return checkJetStream(text)
	case parseVersion(text).before(oldestLeaf):
		return mistake(fmt.Sprintf("the NATS server is version %s; upgrade it to %s or to the latest release", text, fixedIn212))
	}
	return nil
}
