package folder

import (
	"bytes"
	"slices"
	"strings"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/kit/diff"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

// changeAsWrite expresses a change as an append or as edits, for a text that the gate cannot merge from because it never was a version.
func changeAsWrite(old, mine []byte) (w api.CommitWrite, ok bool) {
	if !text.Valid(string(old)) || !text.Valid(string(mine)) {
		return w, false
	}
	if added, appends := bytes.CutPrefix(mine, old); appends && (len(old) == 0 || old[len(old)-1] == '\n') {
		return api.CommitWrite{Op: api.Append.Name, Content: new(string(added)), Lines: true}, len(added) > 0
	}
	oldLines, myLines := slices.Collect(strings.Lines(string(old))), slices.Collect(strings.Lines(string(mine)))
	hunks, _ := diff.Compare(oldLines, myLines)
	if len(hunks) == 0 || len(hunks) > limits.Edits {
		return w, false
	}
	w.Op = api.Edit.Name
	grown := 0 // Each edit applies to the result of those before it, which have added this many lines.
	for _, h := range hunks {
		removed := oldLines[h.Start:h.End]
		w.Edits = append(w.Edits, anchored(myLines[:h.Start+grown], removed, h.Lines, oldLines[h.End:]))
		grown += len(h.Lines) - len(removed)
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
