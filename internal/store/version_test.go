package store

import (
	"bytes"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
)

func TestVersionsThatFailCommitsAreRefused(t *testing.T) {
	for text, install := range map[string]string{
		"": "2.12.14", "2.9.25": "2.12.14", "2.11.17": "2.12.14", "2.12.0": "2.12.14", "2.12.8-fips": "2.12.14", "2.12.13": "2.12.14",
		"2.13.0-dev": "2.14.4", "2.14.0": "2.14.4", "2.14.3": "2.14.4",
		"2.12.14": "", "2.12.15": "", "2.14.4": "", "2.14.11": "", "2.15.0": "", "2.16.0-RC.1": "", "3.0.0": "",
	} {
		err := checkJetStream(text)
		if (err == nil) != (install == "") || err != nil && !strings.Contains(err.Error(), "upgrade it to "+install) {
			t.Errorf("%q: got %v, and the version to install is %q", text, err, install)
		}
	}
}

// aging is a connection on which, while isOld is set, one field of what the server says names version 2.14.3.
type aging struct {
	net.Conn
	field string
	isOld *atomic.Bool
}

func (a aging) Dial(network, address string) (_ net.Conn, err error) {
	a.Conn, err = net.Dial(network, address) //nolint:noctx // The client's dialer has no context.
	return a, err
}

func (a aging) Read(p []byte) (int, error) {
	n, err := a.Conn.Read(p)
	if a.isOld.Load() {
		current := fmt.Appendf(nil, "%q:%q", a.field, server.VERSION)
		old := fmt.Appendf(nil, "%q:%-*q", a.field, len(server.VERSION)+2, "2.14.3")
		copy(p, bytes.ReplaceAll(p[:n], current, old))
	}
	return n, err
}

func TestAnOldServerIsRefusedAtTheStartAndAfterAReconnect(t *testing.T) {
	// Behind a leaf node, only a stream's info has the version that matters.
	for _, field := range []string{"version", versionKey} {
		var isOld atomic.Bool
		js := testkit.Connect(t, testkit.Server(t), nats.SetCustomDialer(aging{field: field, isOld: &isOld}))
		config := Config{Namespace: names.Default, Replicas: 1, DedupeWindow: time.Minute, AckWait: time.Minute}
		s, err := Open(t.Context(), js, config, slog.New(slog.DiscardHandler))
		testkit.OK(t, err)

		isOld.Store(true)
		testkit.OK(t, js.Conn().ForceReconnect())
		testkit.Eventually(t, "the reconnect", func() bool { return s.connections() > 1 && js.Conn().IsConnected() })
		_ = s.refresh(t.Context(), false)
		_, starting := Open(t.Context(), js, config, slog.New(slog.DiscardHandler))
		for what, err := range map[string]error{"starting": starting, "readiness": s.Ready(), "input": s.Charge(1)} {
			if err == nil || !strings.Contains(err.Error(), "version 2.14.3") {
				t.Errorf("%s: %s got %v", field, what, err)
			}
		}
	}
}
