package embedded

import "syscall"

// freeIn returns how many more bytes a folder can take, or 0 if that is not known.
func freeIn(dir string) uint64 {
	var stat syscall.Statfs_t
	if syscall.Statfs(dir, &stat) != nil {
		return 0
	}
	return stat.Bavail * uint64(stat.Bsize)
}
