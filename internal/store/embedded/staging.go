package embedded

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/stream"
)

const (
	// memoryDir is where Linux keeps files in memory.
	memoryDir = "/dev/shm"
	// roomInMemory must be free there, because NATS takes a failed write of a staged batch for a failure of its disk.
	roomInMemory = 32 << 20
)

// NewBatcher returns the batcher for all who write to this server. It sends on the connection of the process's own workers.
func (s *Server) NewBatcher(conn *nats.Conn) (*stream.Batcher, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	batcher := &stream.Batcher{JetStream: js, StageInMemory: s.stageInMemory}
	return batcher, batcher.Serve()
}

// stageInMemory makes NATS collect the batch with an id in memory, and reports whether it could. Call release once NATS has answered.
//
// NATS writes a batch to a store of its own before it copies it to the stream, so that it can finish the batch after
// a power cut. That takes several syncs, which writes that are independent of each other have no use for. The stream's
// own sync still comes before the acknowledgement. NATS has no setting for this, so the store's folder is made a link.
func (s *Server) stageInMemory(name, batch string) (release func(), staged bool) {
	isName := name == filepath.Base(name) && filepath.IsLocal(name) // It may come from another worker.
	if !isName || freeIn(memoryDir) < roomInMemory {
		return nil, false
	}
	dir, err := os.MkdirTemp(memoryDir, s.stagingPrefix())
	if err != nil {
		return nil, false
	}
	batches := filepath.Join(s.config.Dir, filepath.Dir(blocksOf(name)), "batches")
	link := filepath.Join(batches, stagingName(batch))
	release = func() {
		_ = os.Remove(link) // NATS may have been first.
		_ = os.RemoveAll(dir)
	}
	// NATS never reads a batch's settings. It writes them in several steps, unless their file is there.
	_ = os.WriteFile(filepath.Join(dir, server.JetStreamMetaFile), []byte("{}"), 0o600)
	_ = os.Mkdir(batches, 0o700) // It exists, except after a start.
	if os.Symlink(dir, link) != nil {
		release()
		return nil, false
	}
	return release, true
}

// stagingName is the name that NATS gives to the folder of a batch.
func stagingName(batch string) string {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	sum := sha256.Sum256([]byte(batch))
	name := sum[:8]
	for i, b := range name {
		name[i] = digits[int(b)%len(digits)]
	}
	return string(name)
}

// stagingPrefix begins the names of this data folder's batches in memory.
func (s *Server) stagingPrefix() string {
	dir, _ := filepath.Abs(s.config.Dir) // The folder has been opened, so it can be named.
	return fmt.Sprintf("turngate-%d-%s-", os.Getuid(), stagingName(dir))
}

// dropStaged removes the batches that are left in memory, since an erase would not find their text there.
func (s *Server) dropStaged() (err error) {
	left, _ := filepath.Glob(filepath.Join(memoryDir, s.stagingPrefix()+"*")) // The pattern is well formed.
	for _, dir := range left {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	return err
}
