package change

import "strings"

// indexOf is [strings.Index] in a time that grows with the content alone. That one compares a long
// text afresh wherever it begins alike, which takes minutes in a large log. This uses a rolling hash.
func indexOf(content, wanted string) int {
	const short, prime = 256, 1099511628211
	if len(wanted) <= short {
		return strings.Index(content, wanted)
	}
	var target, window uint64
	weight := uint64(1)
	for i := range len(wanted) {
		target = target*prime + uint64(wanted[i])
		weight *= prime
	}
	for end := range len(content) {
		window = window*prime + uint64(content[end])
		start := end + 1 - len(wanted)
		if start > 0 {
			window -= weight * uint64(content[start-1])
		}
		if start >= 0 && window == target && content[start:end+1] == wanted {
			return start
		}
	}
	return -1
}
