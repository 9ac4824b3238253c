package embedded

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"path"
	"strings"

	"github.com/minio/highwayhash"
)

// NATS keeps a stream in numbered files, which it calls blocks. A block is a series of records, in little-endian order:
//
//	length (4) | sequence (8) | time (8) | subject's length (2) | subject | [headers' length (4) | headers] | data | checksum (8)
//
// Removing an entry leaves its record as it is. See writeMsgRecordLocked and eraseMsg in NATS's server/filestore.go.
const (
	seqAt, subjectLengthAt, subjectAt = 4, 20, 22

	headersLengthBytes, checksumBytes = 4, 8

	hasHeadersBit = 1 << 31 // of the length
	erasedBit     = 1 << 63 // of the sequence
)

// block is the path of a block within the data folder.
type block string

// blocksOf returns the folder of a stream's blocks, within the data folder.
func blocksOf(stream string) string { return path.Join("jetstream/$G/streams", stream, "msgs") }

// checksum returns what a record of this block must end in. It is keyed by the names of the stream and the block.
func (b block) checksum(r record) []byte {
	stream, number := path.Base(path.Dir(path.Dir(string(b)))), strings.TrimSuffix(path.Base(string(b)), ".blk")
	key := sha256.Sum256([]byte(stream + "-" + number))
	hash, _ := highwayhash.New64(key[:]) // The key has the right length.
	hash.Write(r[seqAt:subjectLengthAt])
	hash.Write(r.subject())
	hash.Write(r[r.contentAt() : len(r)-checksumBytes])
	return hash.Sum(nil)
}

// verifies reports whether a record ends in its checksum.
func (b block) verifies(r record) bool { return bytes.HasSuffix(r, b.checksum(r)) }

// blank returns what replaces r: a record that NATS knows as erased, with nothing in it.
// It keeps the length and the sequence, so a block in which it is half written can still be walked.
func (b block) blank(r record) record {
	blank := make(record, len(r))
	binary.LittleEndian.PutUint32(blank, uint32(len(r))) //nolint:gosec // It was read from 31 bits.
	binary.LittleEndian.PutUint64(blank[seqAt:], r.seq()|erasedBit)
	copy(blank[len(r)-checksumBytes:], b.checksum(blank))
	return blank
}

type record []byte

// seq is the sequence of the record's entry. A tombstone, which only says that an entry was removed, has one far beyond any entry's.
func (r record) seq() uint64 { return binary.LittleEndian.Uint64(r[seqAt:]) &^ erasedBit }

// subject is empty for a tombstone, and for a record that has been erased.
func (r record) subject() []byte { return r[subjectAt : subjectAt+r.subjectLength()] }

func (r record) subjectLength() int { return int(binary.LittleEndian.Uint16(r[subjectLengthAt:])) }

func (r record) contentAt() int {
	if binary.LittleEndian.Uint32(r)&hasHeadersBit != 0 {
		return subjectAt + r.subjectLength() + headersLengthBytes
	}
	return subjectAt + r.subjectLength()
}

// recordsIn yields a block's records with their offsets, up to the first that is unfinished or malformed.
func recordsIn(data []byte) iter.Seq2[int, record] {
	return func(yield func(int, record) bool) {
		for offset := 0; len(data)-offset >= subjectAt; {
			rest := record(data[offset:])
			length := int(binary.LittleEndian.Uint32(rest) &^ hasHeadersBit)
			if length > len(rest) || length < rest.contentAt()+checksumBytes || !yield(offset, rest[:length]) {
				return
			}
			offset += length
		}
	}
}

// unwalkable returns what follows the last whole record: one that NATS is writing, or damage.
func unwalkable(data []byte) []byte {
	end := 0
	for offset, r := range recordsIn(data) {
		end = offset + len(r)
	}
	return data[end:]
}
