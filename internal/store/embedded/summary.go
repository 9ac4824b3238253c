package embedded

import (
	"bytes"
	"hash/crc32"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"
)

// summary says which tokens the subjects in a block have, so that an overwrite
// reads only the blocks that may concern it, and those that have changed.
type summary struct {
	size     int64
	modified time.Time
	tokens   []uint32 // their hashes, sorted
}

func summarize(info fs.FileInfo, data []byte) summary {
	tokens := map[uint32]bool{}
	for _, r := range recordsIn(data) {
		for token := range bytes.SplitSeq(r.subject(), []byte(".")) {
			tokens[crc32.ChecksumIEEE(token)] = true
		}
	}
	return summary{size: info.Size(), modified: info.ModTime(), tokens: slices.Sorted(maps.Keys(tokens))}
}

// rulesOut reports whether the block is as it was when it was summarized, and has no subject that matches the filter.
func (s summary) rulesOut(info fs.FileInfo, filter string) bool {
	return s.size == info.Size() && s.modified.Equal(info.ModTime()) && slices.ContainsFunc(literalsOf(filter), func(token string) bool {
		_, found := slices.BinarySearch(s.tokens, crc32.ChecksumIEEE([]byte(token)))
		return !found
	})
}

// mayName reports whether bytes of any form may contain a subject that matches the filter.
func mayName(data []byte, filter string) bool {
	for part := range strings.SplitSeq(strings.TrimSuffix(filter, ">"), "*") {
		if !bytes.Contains(data, []byte(part)) {
			return false
		}
	}
	return true
}

// literalsOf returns the tokens of a filter that are not wildcards.
func literalsOf(filter string) []string {
	return slices.DeleteFunc(strings.Split(filter, "."), func(token string) bool { return token == "*" || token == ">" })
}
