package folder

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

// The files that a sync keeps for itself.
const (
	stateDir  = ".turngate"
	indexFile = stateDir + "/index"
	lockFile  = stateDir + "/lock"
	clockFile = stateDir + "/clock"
	// spoolDir has files that wait to be moved into place, and earlier texts under their sums.
	spoolDir = stateDir + "/spool"
)

// disk is the folder. No operation on it can reach outside.
type disk struct {
	*os.Root
	// spool is kept open once the folder is locked, since finding it anew for each file would cost more than writing that.
	spool *os.Root
}

func (d *disk) Close() error {
	if d.spool == nil {
		return d.Root.Close()
	}
	return errors.Join(d.spool.Close(), d.Root.Close())
}

func sumOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// lock prepares the folder's own files, and waits until no other sync uses them.
func (d *disk) lock(ctx context.Context) (_ *flock.Flock, err error) {
	if err := d.MkdirAll(spoolDir, 0o777); err != nil {
		return nil, err
	}
	if d.spool, err = d.OpenRoot(spoolDir); err != nil {
		return nil, err
	}
	// Git should not take these files up.
	if err := errors.Join(d.createIfMissing(lockFile, ""), d.createIfMissing(stateDir+"/.gitignore", "*\n")); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(d.Name(), lockFile))
	_, err = lock.TryLockContext(ctx, 20*time.Millisecond)
	return lock, err
}

func (d *disk) createIfMissing(name, content string) error {
	if _, err := d.Stat(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return d.WriteFile(name, []byte(content), 0o666)
}

// now reads the file system's own clock, which may be coarse or belong to another machine.
func (d *disk) now() (int64, error) {
	if err := d.WriteFile(clockFile, nil, 0o666); err != nil {
		return 0, err
	}
	info, err := d.Stat(clockFile)
	if err != nil {
		return 0, err
	}
	return stampOf(info).Changed, nil
}

// hasExecutableBit is false on Windows, and on a file system that shows every file as executable.
func (d *disk) hasExecutableBit() bool {
	info, err := d.Stat(lockFile)
	return runtime.GOOS != "windows" && (err != nil || !isExecutable(info.Mode()))
}

func isExecutable(mode fs.FileMode) bool { return mode&0o100 != 0 }

var errTooLarge = fmt.Errorf("it is over %d bytes, which is the most for a document", limits.Document)

func (d *disk) read(name string) ([]byte, error) {
	f, err := d.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	content := bytes.NewBuffer(make([]byte, 0, min(info.Size(), limits.Document)+bytes.MinRead))
	if _, err = content.ReadFrom(io.LimitReader(f, limits.Document+1)); content.Len() > limits.Document {
		return nil, errTooLarge
	}
	return content.Bytes(), err
}

// isFile reports whether a name leads to a file.
func (d *disk) isFile(name string, file fs.FileInfo) bool {
	info, err := d.Lstat(name)
	return err == nil && os.SameFile(info, file)
}

// staged is a file in the spool, from where a rename puts all of it in place at once. It must be flushed before that.
type staged struct {
	name  string
	stamp stamp
}

func (d *disk) stage(content []byte, mode fs.FileMode) (staged, error) {
	name := rand.Text()
	// O_NONBLOCK means nothing for a regular file, but saves the system calls with which Go would set and clear it.
	f, err := d.spool.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, mode)
	if err != nil {
		return staged{}, err
	}
	_, writeErr := f.Write(content)
	info, statErr := f.Stat()
	if err := errors.Join(writeErr, statErr, f.Close()); err != nil {
		return staged{}, err
	}
	return staged{spoolDir + "/" + name, stampOf(info)}, nil
}

// parallelFlushes is how many files are flushed at once, so that they share their waits for the disk.
const parallelFlushes = 16

func (d *disk) flushEach(names []string) error {
	var flushes errgroup.Group
	flushes.SetLimit(parallelFlushes)
	for _, name := range names {
		flushes.Go(func() error {
			f, err := d.OpenFile(name, os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			return errors.Join(f.Sync(), f.Close())
		})
	}
	return flushes.Wait()
}

func (d *disk) writeWhole(name string, content []byte, mode fs.FileMode) error {
	staged, err := d.stage(content, mode|0o200)
	if err == nil {
		err = d.flushEach([]string{staged.name})
	}
	if err != nil {
		return err
	}
	return d.Rename(staged.name, name)
}

// keepText stores a content that a later change may have to be compared with. Only texts can be.
func (d *disk) keepText(content []byte) error {
	if !text.Valid(string(content)) {
		return nil
	}
	return d.writeWhole(spoolDir+"/"+sumOf(content), content, 0o600)
}

func (d *disk) text(sum string) ([]byte, error) { return d.read(spoolDir + "/" + sum) }

// load returns the index, or nil for a folder that has none.
func (d *disk) load() (*index, error) {
	data, err := d.ReadFile(indexFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	x := newIndex("")
	return x, x.decode(data)
}

func (d *disk) save(x *index) error {
	data, err := x.encode()
	if err != nil {
		return err
	}
	return d.writeWhole(indexFile, data, 0o666)
}

// sweep removes from the spool what a saved index without arrivals has no use for.
func (d *disk) sweep(x *index) error {
	spooled, err := fs.ReadDir(d.FS(), spoolDir)
	needed := map[string]bool{}
	for _, e := range x.Entries {
		if e.Base.Merged {
			needed[e.Base.Sum] = true
		}
		for _, old := range e.Earlier {
			needed[old.Sum] = true
		}
	}
	for _, r := range x.Retired {
		needed[path.Base(r.Kept)] = true
	}
	for _, file := range spooled {
		if !needed[file.Name()] {
			err = errors.Join(err, d.Remove(spoolDir+"/"+file.Name()))
		}
	}
	return err
}
