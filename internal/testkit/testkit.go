// Package testkit is what the project's own tests share.
package testkit

import (
	"bytes"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/store/embedded"
)

// Patience is generous because it only delays a test that is about to fail.
const Patience = 40 * time.Second

// OK fails the test on an error.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually fails the test unless done comes true. The longer it has waited the less often it asks,
// because asking takes the CPU from what it waits for.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	const shortestPause, longestPause = 5 * time.Millisecond, 100 * time.Millisecond
	began := time.Now()
	for !done() {
		waited := time.Since(began)
		if waited > Patience {
			t.Fatalf("waited %v for %s", Patience, what)
		}
		time.Sleep(min(shortestPause+waited/20, longestPause))
	}
}

// Receive fails the test unless a value arrives.
func Receive[T any](t testing.TB, values <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-values:
	case <-time.After(Patience):
		t.Fatalf("waited %v for a %T", Patience, value)
	}
	return value
}

// Server runs a real NATS server until the test ends, and returns its URL.
func Server(t testing.TB) string {
	t.Helper()
	server, err := embedded.Start(embedded.Config{Dir: t.TempDir(), Addr: "127.0.0.1:0", Sync: time.Hour}, slog.New(slog.DiscardHandler))
	OK(t, err)
	t.Cleanup(func() { OK(t, server.Close()) })
	return server.URL()
}

// Connect returns a client that lasts until the test ends.
func Connect(t testing.TB, url string, options ...nats.Option) jetstream.JetStream {
	t.Helper()
	conn, err := nats.Connect(url, options...)
	OK(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	OK(t, err)
	return js
}

// CopiesIn counts a text in all the files of a folder.
func CopiesIn(t testing.TB, dir, text string) (copies int) {
	t.Helper()
	OK(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(path)
			copies += bytes.Count(data, []byte(text))
		}
		if errors.Is(err, fs.ErrNotExist) { // A running server replaces files.
			return nil
		}
		return err
	}))
	return copies
}
