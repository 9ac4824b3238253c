package folder

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
)

// keyTrusted is how long the server is taken to remember an idempotency key. Its DEDUPE_WINDOW is a day by default.
const keyTrusted = time.Hour

// pendingCommit is a commit as it is saved before it is sent, so that a later sync can repeat it exactly.
type pendingCommit struct {
	// Request is JSON, with the idempotency key.
	Request []byte
	Writes  []outgoing
	Began   time.Time
}

// outgoing is the folder's side of one write.
type outgoing struct {
	Key, From string
	// Content is kept only if the write may be merged.
	Content    []byte
	Sum        string
	Executable bool
	Note       string
}

// cost returns what a step takes of a commit's limits. It allows for a merge, which can be as large as both sides together.
func (next step) cost() cost {
	c := cost{paths: 1, bytes: int(next.file.stamp.Size), undone: next.doc.Size}
	switch {
	case next.action == move:
		c.paths = 2
		c.bytes = next.doc.Size
	case next.action == update && next.docIsAhead():
		c.bytes = min(limits.Document, c.bytes+next.doc.Size)
	}
	return c
}

// push sends steps in as few commits as the limits allow. It stops at one that does not land, since the plan is then outdated.
func (s *syncer) push(ctx context.Context, steps []step) error {
	isNew := func(next step) bool { return next.action == create || next.action == move }
	if slices.ContainsFunc(steps, isNew) { // A notice would keep a file from taking the place of its folder.
		if err := s.withdrawNotices(ctx); err != nil {
			return err
		}
	}
	for _, batch := range batches(steps, step.cost) {
		if landed, err := s.commit(ctx, batch); err != nil || !landed {
			return err
		}
	}
	return nil
}

func (s *syncer) commit(ctx context.Context, steps []step) (landed bool, err error) {
	request := api.CommitRequest{Agent: s.Agent, IdempotencyKey: rand.Text()}
	pending := &pendingCommit{Began: time.Now()}
	for _, next := range steps {
		switch w, out, err := s.compose(ctx, next); {
		case errors.Is(err, errUnmergeable):
			s.refused[next.key] = &gate.Refusal{Reason: gate.Overlap}
			s.takesBack[next.key] = errors.Is(err, errTakesBack)
		case errors.Is(err, errChanged):
			s.done[next.key] = true
			s.report(Change{Skipped, next.key, "it changed during the sync, and the next one will send it"})
		case err != nil:
			return false, err
		default:
			request.Writes = append(request.Writes, w)
			pending.Writes = append(pending.Writes, out)
		}
	}
	if len(request.Writes) < len(steps) {
		return false, nil
	}
	if pending.Request, err = jsontext.Marshal(request); err != nil {
		return false, err
	}
	s.index.Commit = pending
	if err := s.save(); err != nil {
		return false, err
	}
	return s.send(ctx)
}

// send sends the pending commit. That stays pending unless the answer tells whether it has landed.
func (s *syncer) send(ctx context.Context) (landed bool, _ error) {
	pending := s.index.Commit
	var answer api.Committed
	body, err := s.Call(ctx, api.Call{Group: api.Commit.Group, Operation: api.Commit.Name, Body: pending.Request})
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	if err != nil {
		refusals := api.ProblemOf(err).Refusals
		if len(refusals) == 0 {
			return false, err
		}
		s.noteRefusals(refusals)
	}
	for i, result := range answer.Results {
		if err := s.noteWrite(pending.Writes[i], result); err != nil {
			return false, err
		}
	}
	if len(answer.Results) > 0 {
		s.commits = append(s.commits, commitOf(answer.Results[0].Entry))
	}
	s.index.Commit, s.unsaved = nil, true
	return err == nil, nil
}

// resume finishes a commit whose answer was never noted. It then lists
// everything, since the answer may tell of versions that others have long replaced.
func (s *syncer) resume(ctx context.Context) error {
	if s.index.Commit == nil {
		return nil
	}
	if err := s.sendAgain(ctx); err != nil {
		return err
	}
	clear(s.done) // The files may have changed again since.
	clear(s.refused)
	s.index.Newest = document{}
	return s.refresh(ctx)
}

// sendAgain relies on the commit's key. If that can no longer tell whether
// the commit has landed, its files will not be merged, which could double a change.
func (s *syncer) sendAgain(ctx context.Context) error {
	if time.Since(s.index.Commit.Began) < keyTrusted {
		_, err := s.send(ctx)
		hopeless := []int{http.StatusBadRequest, http.StatusNotFound, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}
		if err == nil || !slices.Contains(hopeless, api.ProblemOf(err).Status) {
			return err
		}
	}
	for _, out := range s.index.Commit.Writes {
		s.index.entry(out.Key).Base.Unsure = true
	}
	s.index.Commit, s.unsaved = nil, true
	return nil
}

// noteRefusals keeps the refusals that a newer listing would not mend.
func (s *syncer) noteRefusals(refusals gate.Refusals) {
	for _, r := range refusals {
		key := keyOf(strings.TrimPrefix(r.Path, s.index.Prefix))
		var listed uint64
		if doc := s.index.entry(key).Document; doc.exists() {
			listed = doc.Version
		}
		if overtaken := r.Version != listed && slices.Contains([]gate.Reason{gate.Stale, gate.Exists, gate.Deleted}, r.Reason); !overtaken {
			s.refused[key] = r
		}
	}
}

// isAsSent reports whether a version has exactly the file's content. The answer leaves out a large one even if it has more.
func isAsSent(result api.Version) bool {
	return result.Body == nil && !result.Merged && result.Operation != gate.OpAppend && result.Operation != gate.OpEdit
}

// noteWrite makes what was sent the file's base. If the version has more, the next round pulls that.
func (s *syncer) noteWrite(out outgoing, result api.Version) error {
	s.report(sentChange(out, result))
	doc := documentOf(result.Entry)
	if out.From != "" { // The next round sends or pulls what else has changed.
		was := s.index.entry(out.From)
		doc.Sum = was.Document.Sum
		s.index.Entries[out.Key] = new(was.movedTo(doc))
		delete(s.index.Entries, out.From)
		return nil
	}
	s.done[out.Key] = true
	if doc.Deleted {
		delete(s.index.Entries, out.Key)
		return nil
	}
	if isAsSent(result) {
		doc.Sum = out.Sum
	} else if result.Body != nil {
		content, err := result.Bytes()
		if err != nil {
			return err
		}
		doc.Sum = sumOf(content)
	}
	sent := base{Version: doc.Version, At: doc.At, Sum: out.Sum, Executable: out.Executable}
	sent.Merged = sent != doc.asBase()
	s.index.Entries[out.Key] = &entry{Document: doc, Base: sent}
	if sent.Merged && sumOf(out.Content) == out.Sum {
		return s.disk.keepText(out.Content)
	}
	return nil
}
