//go:build !linux

package folder

// writerOf cannot tell on this system whether a program has a file open.
func (d *disk) writerOf(string) writer { return unknownWriter }

// flush makes files durable.
func (d *disk) flush(names []string) error { return d.flushEach(names) }

// moveIn has no quick way to move files on this system, and leaves each to be placed by itself.
func (d *disk) moveIn(string, map[string]string) (moved []string) { return nil }
