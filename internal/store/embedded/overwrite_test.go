package embedded

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/stream"
)

// folder is a server with the stream S, whose blocks are small.
type folder struct {
	*testing.T
	dir    string
	server *Server
	js     jetstream.JetStream
}

func newFolder(t *testing.T) *folder {
	t.Parallel()
	f := &folder{T: t, dir: t.TempDir()}
	f.start()
	t.Cleanup(func() { f.stop() })
	_, err := f.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "S", Subjects: []string{"s.>"}, MaxBytes: 120_000})
	f.ok(err)
	return f
}

func (f *folder) ok(err error) {
	if f.Helper(); err != nil {
		f.Fatal(err)
	}
}

func (f *folder) start() {
	var err error
	f.server, err = Start(Config{Dir: f.dir, Token: "token", Sync: time.Hour}, slog.New(slog.DiscardHandler))
	f.ok(err)
	conn, err := nats.Connect("", f.server.ClientOptions()...)
	f.ok(err)
	f.js, err = jetstream.New(conn)
	f.ok(err)
}

func (f *folder) stop() {
	f.js.Conn().Close()
	f.ok(f.server.Close())
}

// rebuild restarts NATS without its index, so that it verifies every record, as it does after a crash.
func (f *folder) rebuild(meanwhile func()) {
	f.stop()
	f.ok(unlessGone(os.Remove(f.file("index.db"))))
	meanwhile()
	f.start()
}

func (f *folder) file(name string) string { return filepath.Join(f.dir, blocksOf("S"), name) }

// add stores a subject's name as its entry's text. Every other entry has headers.
func (f *folder) add(subjects ...string) {
	for i, subject := range subjects {
		msg := &nats.Msg{Subject: "s." + subject, Data: fmt.Appendf(nil, "%-500s", "text of "+subject)}
		if i%2 == 0 {
			msg.Header = nats.Header{"About": {subject}}
		}
		if _, err := f.js.PublishMsg(f.Context(), msg); err != nil {
			f.Error(err)
		}
	}
}

func (f *folder) expectCopies(text string, want int) {
	f.Helper()
	names, _ := filepath.Glob(f.file("*"))
	copies := 0
	for _, name := range names {
		data, err := os.ReadFile(name)
		f.ok(err)
		copies += bytes.Count(data, []byte(text))
	}
	if copies != want {
		f.Errorf("the files have %d copies of %q, want %d", copies, text, want)
	}
}

func (f *folder) expectEntries(want int) {
	f.Helper()
	read := 0
	f.ok(stream.Scan(f.Context(), f.js, "S", jetstream.ConsumerConfig{}, func(stored stream.Stored) error {
		if strings.TrimSpace(string(stored.Data)) == "text of "+stored.Subject[2:] {
			read++
		}
		return nil
	}))
	if read != want {
		f.Errorf("%d entries can be read, want %d", read, want)
	}
}

func TestAnEraseOverwritesWhatWasRemovedBeforeAndKeepsTheRest(t *testing.T) {
	f := newFolder(t)
	f.add(slices.Repeat([]string{"secret", "kept", "kept"}, 50)...)
	f.add("secret")
	f.stop() // This writes the index.
	f.start()
	f.ok(stream.Remove(t.Context(), f.js, "S", []uint64{1, 4, 76, 151}))
	f.expectCopies("text of secret", 51)

	var writer sync.WaitGroup
	writer.Go(func() { f.add(slices.Repeat([]string{"kept"}, 20)...) })
	f.ok(stream.Erase(t.Context(), f.js, stream.Matching("S", "s.secret")))
	writer.Wait()
	f.expectCopies("secret", 0)
	f.expectEntries(120)
	f.stop()
	f.start()
	f.expectEntries(120)
	f.rebuild(func() {})
	f.expectEntries(120)
	f.expectCopies("secret", 0)
}

func TestAnOverwriteSparesWhatIsStoredOrNotSelected(t *testing.T) {
	f := newFolder(t)
	f.add("a.early", "a.gone", "a.stored", "b.other", "a.late")
	f.ok(stream.Remove(t.Context(), f.js, "S", []uint64{1, 2, 4, 5}))
	f.ok(stream.Overwrite(t.Context(), f.js, stream.Selection{Stream: "S", Filter: "s.a.*", From: 2, Through: 4}))
	for subject, want := range map[string]int{"a.early": 1, "a.gone": 0, "a.stored": 1, "b.other": 1, "a.late": 1} {
		f.expectCopies("text of "+subject, want)
	}
	// The block's summary is out of date once the block has grown.
	f.ok(stream.Overwrite(t.Context(), f.js, stream.Matching("S", "s.new")))
	f.add("new")
	f.ok(stream.Erase(t.Context(), f.js, stream.Matching("S", "s.new")))
	f.expectCopies("new", 0)
	f.expectEntries(1)
}

func TestAnEraseKeepsTheLastSequence(t *testing.T) {
	f := newFolder(t)
	f.add("kept", "secret", "secret")
	for _, filter := range []string{"s.secret", "s.kept"} {
		f.ok(stream.Erase(t.Context(), f.js, stream.Matching("S", filter)))
		f.rebuild(func() {})
		if state, err := stream.State(t.Context(), f.js, "S"); err != nil || state.LastSeq != 3 {
			t.Errorf("without %s, the last sequence is %d (%v)", filter, state.LastSeq, err)
		}
	}
}

// A rewritten block would be a new file.
func TestAnEraseRewritesNoBlock(t *testing.T) {
	f := newFolder(t)
	f.add("secret", "kept", "secret")
	open, err := os.Open(f.file("1.blk"))
	f.ok(err)
	before, err := open.Stat()
	f.ok(err)
	f.ok(stream.Erase(t.Context(), f.js, stream.Matching("S", "s.secret")))
	after, err := os.Stat(f.file("1.blk"))
	if f.ok(err); !os.SameFile(before, after) {
		t.Error("the block has been replaced")
	}
	f.ok(open.Close())
}

func TestAStartFinishesAnOverwriteThatACrashCutOff(t *testing.T) {
	f := newFolder(t)
	f.add("secret", "kept", "kept")
	f.ok(stream.Remove(t.Context(), f.js, "S", []uint64{1}))
	data, err := os.ReadFile(f.file("1.blk"))
	f.ok(err)
	p := plan{Block: block(blocksOf("S") + "/1.blk"), Seqs: []uint64{1}}
	planned, _ := json.Marshal(p)
	var blank record
	for _, r := range recordsIn(data) {
		blank = p.Block.blank(r)
		break
	}
	for _, written := range [][2]int{{0, 0}, {0, 4}, {0, 12}, {0, 30}, {21, len(blank)}, {0, len(blank)}} {
		f.rebuild(func() {
			torn := slices.Clone(data)
			copy(torn[written[0]:], blank[written[0]:written[1]])
			f.ok(os.WriteFile(f.file("1.blk"), torn, 0o600))
			f.ok(os.WriteFile(filepath.Join(f.dir, planFile), planned, 0o600))
			f.ok(os.WriteFile(f.file("1.new"), data, 0o600)) // NATS was compacting, too.
		})
		f.expectCopies("secret", 0)
		f.expectEntries(2)
	}
	f.rebuild(func() { f.ok(os.WriteFile(filepath.Join(f.dir, planFile), planned[:9], 0o600)) })
	f.expectEntries(2)
}

func TestAnOverwriteSaysWhatItCannotDo(t *testing.T) {
	f := newFolder(t)
	f.add("kept", "secret")
	f.ok(stream.Remove(t.Context(), f.js, "S", []uint64{2}))
	data, err := os.ReadFile(f.file("1.blk"))
	f.ok(err)
	f.ok(os.WriteFile(f.file("7.blk"), data, 0o600)) // Its checksums are another block's.
	f.ok(os.WriteFile(f.file("8.blk"), data[1:], 0o600))
	for range 2 {
		err = stream.Overwrite(t.Context(), f.js, stream.Matching("S", "s.secret"))
		if err == nil || !strings.Contains(err.Error(), "7.blk is damaged") || !strings.Contains(err.Error(), "8.blk is damaged") {
			t.Errorf("it gave %v", err)
		}
	}
	f.expectCopies("text of secret", 2)
	for _, request := range []string{"", `{"stream": "S"}`, `{"stream": "../../../../..", "filter": ">"}`} {
		if answer, err := f.js.Conn().Request(stream.OverwriteSubject, []byte(request), time.Minute); err != nil || len(answer.Data) == 0 {
			t.Errorf("%q was not refused (%v)", request, err)
		}
	}
}
