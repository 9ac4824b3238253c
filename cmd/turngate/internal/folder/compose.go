package folder

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/kit/diff"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

// errUnmergeable means that a file's change cannot be sent without dropping another's.
var errUnmergeable = errors.New("the change cannot be merged")

// compose returns the write for a step, and what to note once it has landed. It reads the file again.
func (s *syncer) compose(ctx context.Context, next step) (w api.CommitWrite, out outgoing, err error) {
	out = outgoing{Key: next.key, From: next.from, Sum: next.file.sum, Executable: next.file.executable}
	target := api.Target{Path: next.doc.Path}
	switch next.action {
	case deleteDocument:
		return api.CommitWrite{Op: api.Delete.Name, Target: target, Version: next.doc.Version}, out, nil
	case move:
		w = api.CommitWrite{Op: api.Move.Name, Target: target, Version: next.doc.Version, To: s.index.Prefix + next.key}
	default:
		if out.Content, err = s.readUnchanged(next.file); err != nil {
			return w, out, err
		}
		w, out.Note, err = s.composeContent(ctx, next, out.Content)
		if next.action == create {
			target.Path = s.index.Prefix + next.key
		}
		w.Target = target
	}
	if was := next.base.Executable; out.Executable != was || next.action == create && was {
		w.Executable = &out.Executable
	}
	return w, out, err
}

// composeContent returns the write of a file's content. Its base is the text that the content was computed from.
func (s *syncer) composeContent(ctx context.Context, next step, content []byte) (w api.CommitWrite, note string, err error) {
	body := compactBody(content)
	w = api.CommitWrite{Op: api.Put.Name, Content: body.Content, Base64: body.Base64, Version: next.doc.Version}
	if next.action == create {
		return api.CommitWrite{Op: api.Create.Name, Content: body.Content, Base64: body.Base64}, "", nil
	}
	if next.mine {
		return w, "", nil
	}
	origin, note, err := s.originOf(ctx, next, content)
	switch {
	case err != nil:
		return w, "", err
	case origin.Sum == next.doc.Sum:
	case origin.Version > 0:
		w.Version = origin.Version
	default:
		w, err = s.composeFromText(origin.Sum, content)
		w.Version = next.doc.Version
		return w, note, err
	}
	w.Merge = true
	return w, note, nil
}

// compactBody turns to base64 if escapes would swell a text more, so that a full commit still fits a request.
func compactBody(content []byte) api.Body {
	if escaped, err := jsontext.Marshal(string(content)); err == nil && len(escaped) > len(content)*3/2+2 {
		return api.Body{Content: new(base64.StdEncoding.EncodeToString(content)), Base64: true}
	}
	return api.BodyOf(content)
}

func (s *syncer) composeFromText(sum string, content []byte) (api.CommitWrite, error) {
	old, err := s.disk.text(sum)
	if w, ok := changeAsWrite(old, content); ok && err == nil {
		return w, nil
	}
	return api.CommitWrite{}, errUnmergeable
}

func (b base) asEarlier() earlier {
	if b.Merged {
		return earlier{Sum: b.Sum}
	}
	return earlier{Version: b.Version, Sum: b.Sum}
}

// originOf returns the text that a file was computed from. That is its base, unless it takes back what a pull brought.
// A file that is exactly as before a pull has no change of its own, so its writer meant to undo that pull.
func (s *syncer) originOf(ctx context.Context, next step, content []byte) (_ earlier, note string, _ error) {
	e, current := s.index.Entries[next.key], next.base.asEarlier()
	if len(e.Earlier) == 0 || next.file.sum == current.Sum {
		return current, "", nil
	}
	undoes := slices.ContainsFunc(e.Earlier, func(old earlier) bool { return old.Sum == next.file.sum })
	if undoes && e.Copy == "" {
		return current, noteUndone, nil
	}
	pulled, err := s.textOf(ctx, next.doc.Path, current)
	if err != nil {
		return current, "", err
	}
	stale := slices.IndexFunc(e.Earlier, func(old earlier) bool {
		replaced, err := s.disk.text(old.Sum)
		return err == nil && text.Valid(string(content)) && takesBack(string(replaced), string(pulled), string(content))
	})
	switch {
	case e.Copy != "" && (undoes || stale >= 0):
		return current, "", errUnmergeable
	case stale >= 0:
		return e.Earlier[stale], noteKept, nil
	}
	return current, "", nil
}

func (s *syncer) textOf(ctx context.Context, path string, text earlier) ([]byte, error) {
	if text.Version == 0 {
		content, err := s.disk.text(text.Sum)
		if err != nil {
			return nil, errUnmergeable
		}
		return content, nil
	}
	found, err := api.Get.Do(ctx, s.Call, api.GetRequest{Target: api.Target{Path: path}, Version: text.Version})
	if isNotFound(err) {
		return nil, errUnmergeable
	} else if err != nil {
		return nil, err
	}
	return found.Bytes()
}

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
