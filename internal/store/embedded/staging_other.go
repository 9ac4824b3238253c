//go:build !linux

package embedded

// freeIn finds no room, because only Linux has a folder in memory.
func freeIn(string) uint64 { return 0 }
