package folder

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/limits"
)

func isText(content []byte) bool { return utf8.Valid(content) && !bytes.Contains(content, []byte{0}) }

func counted(lines []string) map[string]int {
	counts := map[string]int{}
	for _, line := range lines {
		counts[line]++
	}
	return counts
}

// hunk replaces some lines of an old text. It begins at oldStart there, and at newStart in the new text.
type hunk struct {
	oldStart, newStart int
	removed, added     []string
}

// hunksOf returns changes that turn one text into another, in order. They need not be the smallest.
func hunksOf(old, changed []string) []hunk { return hunk{removed: old, added: changed}.split() }

// split leaves out the lines that both ends share, and cuts the rest at a line that stands once on each side.
func (h hunk) split() []hunk {
	for len(h.removed) > 0 && len(h.added) > 0 && h.removed[0] == h.added[0] {
		h = h.from(1, 1)
	}
	for len(h.removed) > 0 && len(h.added) > 0 && h.removed[len(h.removed)-1] == h.added[len(h.added)-1] {
		h = h.upTo(len(h.removed)-1, len(h.added)-1)
	}
	if len(h.removed)+len(h.added) == 0 {
		return nil
	}
	inOld, inNew := counted(h.removed), counted(h.added)
	shared := slices.DeleteFunc(slices.Clone(h.removed), func(line string) bool { return inOld[line] != 1 || inNew[line] != 1 })
	if len(shared) == 0 {
		return []hunk{h}
	}
	middle := shared[len(shared)/2]
	i, j := slices.Index(h.removed, middle), slices.Index(h.added, middle)
	return append(h.upTo(i, j).split(), h.from(i, j).split()...)
}

func (h hunk) from(i, j int) hunk {
	return hunk{h.oldStart + i, h.newStart + j, h.removed[i:], h.added[j:]}
}
func (h hunk) upTo(i, j int) hunk { return hunk{h.oldStart, h.newStart, h.removed[:i], h.added[:j]} }

// changeAsWrite expresses a change as an append or as edits, for a text that the gate cannot merge from because it never was a version.
func changeAsWrite(old, mine []byte) (w api.CommitWrite, ok bool) {
	if !isText(old) || !isText(mine) {
		return w, false
	}
	if added, appends := bytes.CutPrefix(mine, old); appends && (len(old) == 0 || old[len(old)-1] == '\n') {
		return api.CommitWrite{Op: api.Append.Name, Content: new(string(added)), Lines: true}, len(added) > 0
	}
	oldLines, myLines := slices.Collect(strings.Lines(string(old))), slices.Collect(strings.Lines(string(mine)))
	hunks := hunksOf(oldLines, myLines)
	if len(hunks) == 0 || len(hunks) > limits.Edits {
		return w, false
	}
	w.Op = api.Edit.Name
	for _, h := range hunks {
		w.Edits = append(w.Edits, anchored(myLines[:h.newStart], h.removed, h.added, oldLines[h.oldStart+len(h.removed):]))
	}
	return w, !slices.ContainsFunc(w.Edits, func(edit api.Replacement) bool { return edit.Old == "" })
}

// anchored returns an edit with enough of the lines around it to stand only once.
func anchored(before, removed, added, after []string) api.Replacement {
	whole := strings.Join(slices.Concat(before, removed, after), "")
	for reach := 1; ; reach *= 2 {
		head, tail := strings.Join(before[max(0, len(before)-reach):], ""), strings.Join(after[:min(len(after), reach)], "")
		old := head + strings.Join(removed, "") + tail
		if strings.Index(whole, old) == strings.LastIndex(whole, old) {
			return api.Replacement{Old: old, New: new(head + strings.Join(added, "") + tail)}
		}
	}
}
