package folder

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/turngate/turngate/internal/kit/diff"
)

const (
	// earlierKept is how long a writer may still have a text in mind after a pull has replaced it.
	earlierKept = 24 * time.Hour
	// mostEarlier is how many such texts one file has.
	mostEarlier = 8
	// chanceRatio allows for common lines that two writers both add. One kept line outweighs this many that are undone.
	chanceRatio = 4
)

// remember adds a text that a pull replaces. The oldest stays, since it is the last that the file's writer surely saw.
func remember(texts []earlier, next earlier) []earlier {
	if texts = append(slices.Clone(texts), next); len(texts) > mostEarlier {
		return slices.Delete(texts, 1, 2)
	}
	return texts
}

// takesBack reports whether mine looks computed from old, and not from the pulled text that replaced it. It does if it
// lacks lines that the pull inserted or has lines that the pull removed, and keeps next to nothing that the pull brought.
//
// It goes by the text alone. So it misses a rewrite that changes the same line as the pull did, one of a binary file,
// and one that comes after a change which kept the pulled lines has been sent. It can also err the other way:
// rewording the only line that a pull inserted, and dropping one of its words, counts as taking the pull back.
func takesBack(old, pulled, mine string) bool {
	oldLines, pulledLines, myLines := wordyLines(old), wordyLines(pulled), wordyLines(mine)
	inOld, inPulled, inMine := counted(oldLines), counted(pulledLines), counted(myLines)
	reworded := rewordings(myLines, inOld, inPulled)
	kept, undone := 0, 0
	hunks, _ := diff.Compare(oldLines, pulledLines)
	for _, h := range hunks {
		for _, line := range oldLines[h.Start:h.End] {
			if inPulled[line] < inOld[line] && inMine[line] > inPulled[line] {
				undone++
			}
		}
		for _, line := range h.Lines {
			switch {
			case inPulled[line] <= inOld[line]: // It has only moved.
			case inMine[line] > inOld[line] || reworded(line):
				kept++
			case h.Start == h.End:
				undone++
			}
		}
	}
	return undone > chanceRatio*kept
}

func counted(lines []string) map[string]int {
	counts := map[string]int{}
	for _, line := range lines {
		counts[line]++
	}
	return counts
}

// wordyLines leaves out indentation, and lines such as a lone brace, which say nothing of who wrote them.
func wordyLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if strings.ContainsFunc(line, isWordRune) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func wordsOf(line string) []string {
	return strings.FieldsFunc(line, func(r rune) bool { return !isWordRune(r) })
}

// rewordings returns a test of whether one of my new lines has all the words of a line, as when a task has been ticked.
func rewordings(mine []string, inOld, inPulled map[string]int) func(line string) bool {
	const mostLines = 200
	var added [][]string
	for _, line := range mine {
		if inOld[line] == 0 && inPulled[line] == 0 && len(added) < mostLines {
			added = append(added, wordsOf(line))
		}
	}
	return func(line string) bool {
		words := wordsOf(line)
		return slices.ContainsFunc(added, func(candidate []string) bool { return hasInOrder(candidate, words) })
	}
}

func hasInOrder(all, wanted []string) bool {
	for _, word := range all {
		if len(wanted) > 0 && word == wanted[0] {
			wanted = wanted[1:]
		}
	}
	return len(wanted) == 0
}
