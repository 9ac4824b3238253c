package change

import "iter"

const (
	// longStretch is the length from which contents are compared in chunks. Lines may be too short
	// to be worth a run, or as long as the whole, and there may be millions of them.
	longStretch = 512 << 10
	// A chunk has about 1 KiB, within these bounds.
	shortestChunk, longestChunk = 128, 8 << 10
	chunkBits                   = 10
)

// chunks cuts a content wherever a hash of the last 64 bytes is small. So the chunks after a change are the same as before it.
func chunks(content string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, hash := 0, uint64(0)
		for i := range len(content) {
			scattered := (uint64(content[i]) + 1) * 0x9E3779B97F4A7C15
			hash = hash<<1 + (scattered ^ scattered>>29)
			length := i + 1 - start
			if length >= shortestChunk && hash>>(64-chunkBits) == 0 || length == longestChunk || i == len(content)-1 {
				if !yield(content[start : i+1]) {
					return
				}
				start = i + 1
			}
		}
	}
}
