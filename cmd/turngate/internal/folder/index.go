package folder

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/turngate/turngate/gate"
)

const (
	indexFormat = 1
	indexHeader = "turngate folder index %d %08x\n"
)

// index is all that a folder remembers. It is a stored format, described in docs/storage.md.
type index struct {
	Prefix string
	// Newest is the latest version that a listing has shown. A server that has it too has the same history.
	Newest document
	// Entries are found by key.
	Entries map[string]*entry
	// Arrivals are files that may have been moved into place, or removed.
	Arrivals []arrival
	// Commit may have landed without its answer being noted.
	Commit *pendingCommit
}

// entry is what is known of one path.
type entry struct {
	Document document
	Base     base
	// Earlier is what the file held before each pull since it was last sent, oldest first.
	Earlier []earlier
	// Copy is the key of the copy that an unsettled conflict has set aside.
	Copy string
}

// document is the server's latest version of a path. It is zero if there is none.
type document struct {
	Path                string
	Version             uint64
	At                  int64
	Size                int
	Executable, Deleted bool
	Agent, MovedTo      string
	// Sum is empty until the content has been read.
	Sum string
}

func documentOf(e gate.Entry) document {
	return document{
		Path: e.Path, Version: e.Version, At: e.At.UnixNano(), Size: e.Size, Executable: e.Executable,
		Deleted: e.Operation == gate.OpDelete, Agent: e.Agent, MovedTo: e.MovedTo,
	}
}

func (d document) exists() bool { return d.Version > 0 && !d.Deleted }

// is compares the time too, because another server gives the same numbers to other versions.
func (d document) is(version uint64, at int64) bool { return d.Version == version && d.At == at }

func (d document) asBase() base {
	return base{Version: d.Version, At: d.At, Sum: d.Sum, Executable: d.Executable}
}

// base is what a file held when it was last pulled or sent. It is zero for a file that never was.
type base struct {
	Version    uint64
	At         int64
	Sum        string
	Executable bool
	// Stamp lets a scan take the file to be unchanged without reading it.
	Stamp stamp
	// Merged says that the version has more than what was sent, which is kept as a text.
	Merged bool
	// Unsure says that the file may have been sent since, so that a merge could double a change.
	Unsure bool
	// Lost says that the server no longer has the version.
	Lost bool
}

// earlier is a content that a pull replaced. Its Version is 0 if the server never had exactly that.
type earlier struct {
	Version  uint64
	Sum      string
	Replaced time.Time
}

func (x *index) entry(key string) *entry {
	if x.Entries[key] == nil {
		x.Entries[key] = &entry{}
	}
	return x.Entries[key]
}

// encode uses gob, since reading as much JSON would take longer than all the rest of a sync without changes.
func (x *index) encode() ([]byte, error) {
	var body bytes.Buffer
	err := gob.NewEncoder(&body).Encode(x)
	return append(fmt.Appendf(nil, indexHeader, indexFormat, crc32.ChecksumIEEE(body.Bytes())), body.Bytes()...), err
}

var (
	errDamaged = errors.New("its index is damaged")
	errNewer   = errors.New("its index was written by a newer turngate; upgrade this one")
)

func (x *index) decode(data []byte) error {
	header, body, _ := bytes.Cut(data, []byte("\n"))
	var format int
	var checksum uint32
	_, err := fmt.Sscanf(string(header)+"\n", indexHeader, &format, &checksum)
	if format > indexFormat {
		return errNewer
	}
	if err != nil || checksum != crc32.ChecksumIEEE(body) || gob.NewDecoder(bytes.NewReader(body)).Decode(x) != nil {
		return errDamaged
	}
	return nil
}
