package folder

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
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

// errTakesBack is the case of that in which the file lacks what a pull brought.
var errTakesBack = fmt.Errorf("%w: it takes back a pull", errUnmergeable)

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
		var content []byte
		if content, err = s.readUnchanged(next.file); err != nil {
			return w, out, err
		}
		w, out.Note, err = s.composeContent(ctx, next, content)
		if next.action == create {
			target.Path = s.index.Prefix + next.key
		} else if text.Valid(string(content)) {
			out.Content = content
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
	if note, err = s.checkPulls(ctx, next, content); err != nil {
		return w, "", err
	}
	switch origin := next.base.asEarlier(); {
	case origin.Sum == next.doc.Sum:
	case origin.Version > 0 && !next.base.Moved:
		w.Version = origin.Version
	default:
		w, err = s.composeFromText(ctx, next, content)
		w.Version = next.doc.Version
		return w, note, err
	}
	w.Merge = true
	return w, note, nil
}

// compactBody turns to base64 if escapes would swell a text more, so that a full commit still fits a request.
func compactBody(content []byte) api.Body {
	body := api.BodyOf(content)
	if body.Base64 {
		return body
	}
	if escaped, err := jsontext.Marshal(body.Content); err == nil && len(escaped) > len(content)*3/2+2 {
		return api.Body{Content: new(base64.StdEncoding.EncodeToString(content)), Base64: true}
	}
	return body
}

func (s *syncer) composeFromText(ctx context.Context, next step, content []byte) (api.CommitWrite, error) {
	old, err := s.textOf(ctx, next.doc.Path, next.base.asEarlier())
	if err != nil {
		return api.CommitWrite{}, err
	}
	if w, ok := changeAsWrite(old, content); ok {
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

// checkPulls returns errTakesBack if a file takes back what a pull brought and has a change of its own. Its writer may have
// meant that, or may never have seen the pull. A file that is exactly as before a pull was meant to undo it, and gets a note.
func (s *syncer) checkPulls(ctx context.Context, next step, content []byte) (note string, _ error) {
	e := s.index.Entries[next.key]
	switch {
	case e.heldBefore(next.file.sum) && e.Copy != "":
		return "", errUnmergeable
	case e.heldBefore(next.file.sum):
		return noteUndone, nil
	case len(e.Earlier) == 0 || next.file.sum == next.base.Sum || !text.Valid(string(content)):
		return "", nil
	}
	pulled, err := s.textOf(ctx, next.doc.Path, next.base.asEarlier())
	if err != nil {
		return "", err
	}
	for _, old := range e.Earlier {
		if replaced, err := s.disk.text(old.Sum); err == nil && takesBack(string(replaced), string(pulled), string(content)) {
			return "", errTakesBack
		}
	}
	return "", nil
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

// changeAsWrite expresses a change as an append or as edits, for a text that the gate cannot merge from because it never was a version at that path.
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
