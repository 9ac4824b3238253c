// Package census knows which subject each recent entry of the chat stream has.
//
// Workers pool what the consumer gives each of them. So one can prove that it holds all of a conversation's
// new entries, and spare itself the read. An entry that it has not heard of leaves a hole, which proves nothing.
package census

import (
	"encoding/binary"
	"hash/crc32"
	"sync"
)

const (
	// size is how many of the newest entries a census covers.
	size = 1 << 15
	// sightingBytes is a sequence and the checksum of a subject, as workers send them.
	sightingBytes = 8 + 4
)

// Census is safe for concurrent use. Its zero value knows nothing.
type Census struct {
	mu        sync.Mutex
	sightings [size]sighting // by sequence
	untold    []byte
}

type sighting struct {
	lap     uint32 // the sequence divided by size, plus 1 so that none is zero
	subject uint32
}

func sightingOf(seq uint64, subject uint32) sighting {
	return sighting{lap: uint32(seq/size) + 1, subject: subject}
}

func checksum(subject string) uint32 { return crc32.ChecksumIEEE([]byte(subject)) }

// Take notes an entry that the consumer has given this worker. It reports whether that is the only one which is untold.
func (c *Census) Take(seq uint64, subject string) (first bool) {
	sum := checksum(subject)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sightings[seq%size] = sightingOf(seq, sum)
	c.untold = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(c.untold, seq), sum)
	return len(c.untold) == sightingBytes
}

// Untold returns what has been taken since the last call, for the other workers to [Census.Hear].
func (c *Census) Untold() (sightings []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	sightings, c.untold = c.untold, nil
	return sightings
}

// Hear notes what another worker has taken.
func (c *Census) Hear(sightings []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for ; len(sightings) >= sightingBytes; sightings = sightings[sightingBytes:] {
		seq := binary.BigEndian.Uint64(sightings)
		c.sightings[seq%size] = sightingOf(seq, binary.BigEndian.Uint32(sightings[8:]))
	}
}

// Since returns a subject's entries from a sequence on, as far as there is no hole. It may add those of a subject with the same checksum.
func (c *Census) Since(from uint64, subject string) (seqs []uint64) {
	sum := checksum(subject)
	c.mu.Lock()
	defer c.mu.Unlock()
	for seq := from; ; seq++ {
		seen, want := c.sightings[seq%size], sightingOf(seq, sum)
		if seen.lap != want.lap {
			return seqs
		}
		if seen == want {
			seqs = append(seqs, seq)
		}
	}
}
