package folder

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/turngate/turngate/gate"
)

const (
	indexFormat = 2
	indexHeader = "turngate folder index %d %08x\n"
)

// index is all that a folder remembers. It is a stored format, listed in docs/storage.md.
// Its file has indexHeader, with the format and a CRC-32 of the rest, and then this value in the gob encoding.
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
	// Withheld has the paths that are or were ignored, as [tree.excluded] does.
	Withheld map[string]uint64
	// Reflogs has the last line that a sync has accepted of each git working tree's reflog.
	Reflogs map[string]string
	// Notices has the keys about which this folder may have posted a notice.
	Notices map[string]bool
	// Retired are watched for late writes. Rescued has the copies that those have led to, each with its file's key.
	Retired []retired
	Rescued map[string]string
}

func newIndex(prefix string) *index {
	return &index{
		Prefix: prefix, Entries: map[string]*entry{}, Withheld: map[string]uint64{},
		Reflogs: map[string]string{}, Notices: map[string]bool{}, Rescued: map[string]string{},
	}
}

// entry is what is known of one path.
type entry struct {
	Document document
	Base     base
	// Earlier is what the file held before each pull since it was last sent, oldest first.
	Earlier []earlier
	// Copy is the key of the copy that an unsettled conflict has set aside.
	Copy string
	// Restored says that the file was deleted here and has come back, and that nobody has decided about it since.
	Restored bool
}

// heldBefore reports whether a content is one that a pull has replaced.
func (e *entry) heldBefore(sum string) bool {
	return sum != e.Base.Sum && slices.ContainsFunc(e.Earlier, func(old earlier) bool { return old.Sum == sum })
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
	// Moved says that the document has moved since the version, so the gate does not merge from it.
	Moved bool
	// Left is the key that the document has moved from, if the file had gone from there meanwhile.
	Left string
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
	header := func(checksum uint32) []byte { return fmt.Appendf(nil, indexHeader, indexFormat, checksum) }
	encoded := bytes.NewBuffer(header(0))
	start := encoded.Len()
	err := gob.NewEncoder(encoded).Encode(x)
	data := encoded.Bytes()
	copy(data, header(crc32.ChecksumIEEE(data[start:])))
	return data, err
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
