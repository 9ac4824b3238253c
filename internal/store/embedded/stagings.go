package embedded

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/stream"
)

// abandonedAfter is when a joined worker's batch is released without its word. NATS has dropped the batch well before.
const abandonedAfter = 30 * time.Second

// stagings are the batches that joined workers have asked one instance to collect in memory.
type stagings struct {
	server *Server

	mu     sync.Mutex
	open   map[stream.Staging]func() // each with its release
	closed bool
}

// serve answers those workers, until conn is closed.
func (s *stagings) serve(conn *nats.Conn) error {
	_, stageErr := conn.Subscribe(stream.StageSubject, func(msg *nats.Msg) {
		var answer []byte
		if s.begin(stagingIn(msg)) {
			answer = []byte("staged")
		}
		_ = msg.Respond(answer) // A worker that hears nothing does without.
	})
	_, unstageErr := conn.Subscribe(stream.UnstageSubject, func(msg *nats.Msg) { s.end(stagingIn(msg)) })
	return errors.Join(stageErr, unstageErr)
}

func stagingIn(msg *nats.Msg) (staging stream.Staging) {
	_ = json.Unmarshal(msg.Data, &staging) // One that is unreadable names no stream.
	return staging
}

func (s *stagings) begin(staging stream.Staging) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || !s.server.hasFilesOf(staging.Stream) {
		return false
	}
	release, staged := s.server.StageInMemory(staging.Stream, staging.Batch)
	if staged {
		abandoned := time.AfterFunc(abandonedAfter, func() { s.end(staging) })
		s.open[staging] = func() {
			abandoned.Stop()
			release()
		}
	}
	return staged
}

func (s *stagings) end(staging stream.Staging) {
	s.mu.Lock()
	release := s.open[staging]
	delete(s.open, staging)
	s.mu.Unlock()
	if release != nil {
		release()
	}
}

// close declines all later requests, so that none leaves a folder behind a server that has stopped.
func (s *stagings) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
}

// hasFilesOf reports whether a name is that of a stream in the data folder.
func (s *Server) hasFilesOf(name string) bool {
	_, err := os.Stat(filepath.Join(s.config.Dir, blocksOf(name)))
	return err == nil && name == filepath.Base(name) && filepath.IsLocal(name)
}
