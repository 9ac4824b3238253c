package embedded

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// This fails if NATS comes to name a batch's folder in another way.
func TestABatchIsStagedInMemoryAndLeavesNothingThere(t *testing.T) {
	if freeIn(memoryDir) < roomInMemory {
		t.Skipf("%s has too little room", memoryDir)
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s, err := Start(Config{Dir: t.TempDir()}, slog.New(slog.DiscardHandler))
	check(err)
	defer func() { check(s.Close()) }()
	conn, err := nats.Connect("", s.ClientOptions()...)
	check(err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	check(err)
	_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "LOG", AllowAtomicPublish: true})
	check(err)
	blocksInMemory := func() int {
		blocks, _ := filepath.Glob(filepath.Join(memoryDir, s.stagingPrefix()+"*", "msgs", "*.blk"))
		return len(blocks)
	}
	begin := func(batch string) (release func()) {
		t.Helper()
		release, staged := s.stageInMemory("LOG", batch)
		_, err := conn.RequestMsgWithContext(t.Context(), &nats.Msg{Subject: "LOG", Header: nats.Header{"Nats-Batch-Id": {batch}, "Nats-Batch-Sequence": {"1"}}})
		if !staged || err != nil || blocksInMemory() != 1 {
			t.Fatalf("staged: %v, with %d blocks in memory; %v", staged, blocksInMemory(), err)
		}
		return release
	}

	for _, name := range []string{"", "..", "OTHER", "../streams/LOG"} {
		if _, staged := s.stageInMemory(name, "first"); staged {
			t.Errorf("%q is taken for a stream", name)
		}
	}

	release := begin("finished")
	ack, err := js.PublishMsg(t.Context(), &nats.Msg{Subject: "LOG", Header: nats.Header{"Nats-Batch-Id": {"finished"}, "Nats-Batch-Sequence": {"2"}, "Nats-Batch-Commit": {"1"}}})
	release()
	if err != nil || ack.Sequence != 2 || blocksInMemory() != 0 {
		t.Fatalf("got %+v, %v, with %d blocks in memory", ack, err, blocksInMemory())
	}

	begin("broken off")
	conn.Close()
	check(s.restart())
	_, err = os.Lstat(filepath.Join(s.config.Dir, filepath.Dir(blocksOf("LOG")), "batches"))
	if blocksInMemory() != 0 || err == nil {
		t.Errorf("a restart has left %d blocks in memory, and of the links it says %v", blocksInMemory(), err)
	}
}
