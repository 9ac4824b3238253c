package embedded

import (
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/stream"
)

func TestAJoinedWorkersBatchIsStagedInMemoryUntilItIsReleased(t *testing.T) {
	if freeIn(memoryDir) < roomInMemory {
		t.Skipf("%s has too little room", memoryDir)
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s, err := Start(Config{Dir: t.TempDir(), Addr: "127.0.0.1:0"}, slog.New(slog.DiscardHandler))
	check(err)
	defer func() { check(s.Close()) }()
	conn, err := nats.Connect(s.URL())
	check(err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	check(err)
	_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "LOG", AllowAtomicPublish: true})
	check(err)
	stage := stream.StagerAt(js)
	foldersInMemory := func() int {
		folders, _ := filepath.Glob(filepath.Join(memoryDir, s.stagingPrefix()+"*"))
		return len(folders)
	}

	for _, name := range []string{"", "..", "OTHER", "../streams/LOG"} {
		if _, staged := stage(name, "first"); staged {
			t.Errorf("%q is taken for a stream", name)
		}
	}
	release, staged := stage("LOG", "first")
	if !staged || foldersInMemory() != 1 {
		t.Fatalf("staged: %v, with %d folders in memory", staged, foldersInMemory())
	}
	release()
	for began := time.Now(); foldersInMemory() > 0; time.Sleep(time.Millisecond) {
		if time.Since(began) > abandonedAfter/2 {
			t.Fatal("the batch is not released")
		}
	}
}
