package folder

import (
	"bytes"
	"hash/maphash"
)

const (
	// similarPercent is how much of the larger of two files the other must have, for one to be a rename of the other. It is git's figure.
	similarPercent = 50
	// chunkBytes is the longest piece by which contents are compared. Most pieces are lines.
	chunkBytes = 64
	// mostSharers is how many files may have a piece that still tells them apart. It keeps the work in proportion to the files.
	mostSharers = 32
	// mostCompared is the size of the largest file that is recognised after a rename with a change.
	mostCompared = 4 << 20
)

// likeness finds the contents that another is similar to, without keeping them.
type likeness struct {
	seed   maphash.Seed
	sizes  map[string]int
	shares map[uint64][]share
}

// share is how many bytes of a content one piece makes up.
type share struct {
	key   string
	bytes int
}

func newLikeness() likeness {
	return likeness{seed: maphash.MakeSeed(), sizes: map[string]int{}, shares: map[uint64][]share{}}
}

// pieces returns how many bytes each distinct piece of a content makes up, and their total. Line endings do not count.
func (l likeness) pieces(content []byte) (weights map[uint64]int, total int) {
	weights = map[uint64]int{}
	for line := range bytes.Lines(content) {
		for line = bytes.TrimRight(line, "\r\n"); len(line) > 0; {
			piece := line[:min(len(line), chunkBytes)]
			line = line[len(piece):]
			weights[maphash.Bytes(l.seed, piece)] += len(piece) + 1
			total += len(piece) + 1
		}
	}
	return weights, total
}

func (l likeness) add(key string, content []byte) {
	weights, total := l.pieces(content)
	l.sizes[key] = total
	for piece, weight := range weights {
		if len(l.shares[piece]) <= mostSharers {
			l.shares[piece] = append(l.shares[piece], share{key, weight})
		}
	}
}

// similarTo returns the keys of the contents that are similar to one, each with the percentage that they have in common.
func (l likeness) similarTo(content []byte) map[string]int {
	weights, total := l.pieces(content)
	common := map[string]int{}
	for piece, weight := range weights {
		if sharers := l.shares[piece]; len(sharers) <= mostSharers {
			for _, other := range sharers {
				common[other.key] += min(weight, other.bytes)
			}
		}
	}
	percentages := map[string]int{}
	for key, shared := range common {
		if percent := 100 * shared / max(total, l.sizes[key]); percent >= similarPercent {
			percentages[key] = percent
		}
	}
	return percentages
}
