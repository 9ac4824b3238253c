package httpapi

import (
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// pipes is a listener with no socket, so that the clock can be a fake.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

func TestASlowBodyIsCutOffAndASlowAnswerIsNot(t *testing.T) {
	serve := handler(func(w http.ResponseWriter, r *http.Request) error {
		if r.URL.Path == "/unread" {
			w.WriteHeader(http.StatusUnauthorized)
			return nil
		}
		if _, err := readBody(w, r, 100); err != nil {
			return err
		}
		select {
		case <-time.After(time.Hour):
			return nil
		case <-r.Context().Done():
			return r.Context().Err()
		}
	})
	for _, c := range []struct {
		path, rest, status string
		after              time.Duration
	}{
		{"/read", "Content-Length: 9\r\n\r\n{", "400", 30 * time.Second},
		{"/unread", "Content-Length: 9\r\n\r\n{", "401", 30 * time.Second},
		{"/read", "Connection: close\r\nContent-Length: 2\r\n\r\n{}", "200", time.Hour},
		{"/read", "Connection: close\r\n\r\n", "200", time.Hour},
	} {
		synctest.Test(t, func(t *testing.T) {
			server, listener := NewServer(serve, -1), make(pipes)
			go func() { _ = server.Serve(listener) }()
			defer func() { _ = server.Close() }()
			client, conn := net.Pipe()
			listener <- conn
			began := time.Now()
			_, _ = io.WriteString(client, "POST "+c.path+" HTTP/1.1\r\nHost: localhost\r\n"+c.rest)
			answer, _ := io.ReadAll(client)
			if took := time.Since(began); !strings.HasPrefix(string(answer), "HTTP/1.1 "+c.status) || took.Truncate(time.Second) != c.after {
				t.Errorf("%s with %q: after %v came %q", c.path, c.rest, took, answer)
			}
		})
	}
}
