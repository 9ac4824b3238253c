package pipeline_test

import (
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

// awaitHangUp fails the test unless the server closes the connection. It writes, so as to take nothing from it.
func awaitHangUp(t *testing.T, conn net.Conn) {
	t.Helper()
	testkit.Eventually(t, "the server to hang up", func() bool {
		_, err := conn.Write([]byte("x"))
		return err != nil
	})
}

func TestClientsThatStallAreDropped(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{})
	open := func(request string) net.Conn {
		conn := must(net.Dial("tcp", strings.TrimPrefix(bot.URL(), "http://")))
		t.Cleanup(func() { _ = conn.Close() })
		must(io.WriteString(conn, request))
		return conn
	}
	began := time.Now()
	upload := open("POST /v1/gate/create HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100000\r\n\r\n" + strings.Repeat(" ", 50_000))
	watcher := open("GET /v1/conversations/ann/events HTTP/1.1\r\nHost: localhost\r\n\r\n")
	must(watcher.Read(make([]byte, 1)))
	conn := testkit.Connect(t, bot.NATSURL()).Conn()
	event := []byte(`{"event":"replied","text":"` + strings.Repeat("x", 200_000) + `"}`)
	for range 200 { // That is more than the sockets hold.
		testkit.OK(t, errors.Join(conn.Publish("turngate.event.ann", event), conn.Flush()))
		time.Sleep(5 * time.Millisecond)
	}
	if answer := must(io.ReadAll(upload)); !strings.Contains(string(answer), "did not arrive whole") || time.Since(began) > 25*time.Second {
		t.Errorf("after %v the upload got %s", time.Since(began), answer)
	}
	awaitHangUp(t, watcher)
}
