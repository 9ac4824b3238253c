package folder

import (
	"errors"
	"path"

	"golang.org/x/sys/unix"
)

// writerOf finds out whether any program has a file open for writing. Linux then refuses a lease to read it.
// It grants none either on another user's file, or on some network file systems.
func (d *disk) writerOf(name string) writer {
	f, err := d.Open(name)
	if err != nil {
		return unknownWriter
	}
	defer func() { _ = f.Close() }() // That ends the lease.
	switch _, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK); {
	case err == nil:
		return noWriter
	case errors.Is(err, unix.EAGAIN) && d.isLocal():
		return someWriter
	}
	return unknownWriter
}

// isLocal is false for the network file systems that refuse a lease whether or not the file is open.
func (d *disk) isLocal() bool {
	var system unix.Statfs_t
	if unix.Statfs(d.Name(), &system) != nil {
		return false
	}
	kind := uint32(system.Type) //nolint:gosec // The numbers have 32 bits.
	return kind != unix.NFS_SUPER_MAGIC && kind != unix.CIFS_SUPER_MAGIC && kind != unix.SMB2_SUPER_MAGIC
}

// flush makes files durable. For many, one call for the whole file system costs far less than one for each.
func (d *disk) flush(names []string) error {
	const many = 32
	if len(names) < many {
		return d.flushEach(names)
	}
	f, err := d.Open(spoolDir)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(f.Fd())), f.Close())
}

// moveIn moves staged files, given by their new names, into one folder. It replaces nothing, and returns the names that it
// has filled. Both folders are opened once, which saves most of the system calls of a first pull.
func (d *disk) moveIn(folder string, staged map[string]string) (moved []string) {
	from, err := d.spool.Open(".")
	if err != nil {
		return nil
	}
	defer func() { _ = from.Close() }()
	to, err := d.Open(folder)
	if err != nil {
		return nil
	}
	defer func() { _ = to.Close() }()
	fromFd, toFd := int(from.Fd()), int(to.Fd())
	for name, file := range staged {
		if unix.Renameat2(fromFd, path.Base(file), toFd, name, unix.RENAME_NOREPLACE) == nil {
			moved = append(moved, name)
		}
	}
	return moved
}
