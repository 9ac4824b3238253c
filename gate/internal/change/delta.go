package change

import (
	"slices"
	"strings"

	"github.com/turngate/turngate/internal/kit/diff"
	"github.com/turngate/turngate/internal/limits"
)

// Delta describes a content as runs of bytes that it shares with a base, and runs that are new.
// The new bytes are kept apart, in order, as its literal.
type Delta []Run

// Run is an offset in the base, or [New], and a length. It is a stored format.
type Run [2]int

// New is the offset of a run whose bytes are in the literal.
const New = -1

// runCost is about how many bytes a run takes to store. A shorter match is not worth one.
const runCost = 16

// DeltaOf compares two contents in linear time. Between their common start and end, it finds only whole lines, or in a long stretch whole chunks.
func DeltaOf(base, content string) Delta {
	start := diff.SharedStart(base, content)
	end := diff.SharedEnd(base[start:], content[start:])
	parts := strings.Lines
	if max(len(base), len(content))-start-end > longStretch {
		parts = chunks
	}
	offsets, at := map[string]int{}, start
	for part := range parts(base[start : len(base)-end]) {
		if _, known := offsets[part]; !known && len(part) >= runCost {
			offsets[part] = at
		}
		at += len(part)
	}
	delta, next := Delta{}.with(Run{0, start}), New // next is where the last shared run ends in the base.
	for part := range parts(content[start : len(content)-end]) {
		offset, known := offsets[part]
		switch {
		case next != New && strings.HasPrefix(base[next:], part):
			delta, next = delta.with(Run{next, len(part)}), next+len(part)
		case known:
			delta, next = delta.with(Run{offset, len(part)}), offset+len(part)
		default:
			delta, next = delta.with(Run{New, len(part)}), New
		}
	}
	return delta.with(Run{len(base) - end, end})
}

// with appends a run, and joins it to the last if it continues that.
func (d Delta) with(run Run) Delta {
	if run[1] == 0 {
		return d
	}
	if len(d) > 0 {
		if last := &d[len(d)-1]; last[0] == New && run[0] == New || last[0] != New && last[0]+last[1] == run[0] {
			last[1] += run[1]
			return d
		}
	}
	return append(d, run)
}

// Over returns the delta that does what lower does, and then what d does to the result.
func (d Delta) Over(lower Delta) (both Delta) {
	ends := make([]int, len(lower)) // of lower's runs, in its result
	size := 0
	for i, run := range lower {
		size += run[1]
		ends[i] = size
	}
	for _, run := range d {
		if run[0] == New {
			both = both.with(run)
			continue
		}
		from, to := run[0], run[0]+run[1]
		for i, _ := slices.BinarySearch(ends, from+1); from < to; i++ {
			part := Run{New, min(to, ends[i]) - from}
			if lower[i][0] != New {
				part[0] = lower[i][0] + lower[i][1] - (ends[i] - from)
			}
			both, from = both.with(part), from+part[1]
		}
	}
	return both
}

// Literal picks the new bytes out of the content that d describes.
func (d Delta) Literal(content string) string {
	var literal strings.Builder
	for _, run := range d {
		if run[0] == New {
			literal.WriteString(content[:run[1]])
		}
		content = content[run[1]:]
	}
	return literal.String()
}

// Cost is about how many bytes d takes to store, with its literal.
func (d Delta) Cost() int {
	cost := runCost * len(d)
	for _, run := range d {
		if run[0] == New {
			cost += run[1]
		}
	}
	return cost
}

// Apply returns the content that d describes. It reports false if d does not fit the base and the literal, or the result has another size.
func (d Delta) Apply(base, literal string, size int) (string, bool) {
	var content strings.Builder
	content.Grow(min(max(size, 0), limits.Document))
	for _, run := range d {
		switch offset, length := run[0], run[1]; {
		case length < 0 || length > min(size, limits.Document)-content.Len():
			return "", false
		case offset == New && length <= len(literal):
			content.WriteString(literal[:length])
			literal = literal[length:]
		case offset >= 0 && offset <= len(base)-length:
			content.WriteString(base[offset : offset+length])
		default:
			return "", false
		}
	}
	return content.String(), content.Len() == size
}
