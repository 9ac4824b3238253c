package folder

import (
	"errors"

	"golang.org/x/sys/unix"
)

// writerOf finds out whether any program has a file open for writing. Linux then refuses a lease to read it.
// It grants none either on another user's file, or on some network file systems.
func (d disk) writerOf(name string) writer {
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
func (d disk) isLocal() bool {
	var system unix.Statfs_t
	if unix.Statfs(d.Name(), &system) != nil {
		return false
	}
	kind := uint32(system.Type) //nolint:gosec // The numbers have 32 bits.
	return kind != unix.NFS_SUPER_MAGIC && kind != unix.CIFS_SUPER_MAGIC && kind != unix.SMB2_SUPER_MAGIC
}

// flush makes files durable. For many, one call for the whole file system costs far less than one for each.
func (d disk) flush(names []string) error {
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
