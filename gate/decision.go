package gate

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/turngate/turngate/internal/ballot"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// decisionEntry settles whether a turn's commit is written. It is a stored format, described in docs/storage.md.
type decisionEntry struct {
	// Prepare is the id of the prepare in the conversation's log.
	Prepare string `json:"prepare"`
	Written bool   `json:"written,omitempty"`
	// Latest is the conversation's latest commit that was written, which may be this one.
	Latest turnCommit `json:"latest,omitzero"`
}

// turnCommit lets a turn that runs again after a restore find that its documents have been written.
type turnCommit struct {
	// Through is the newest message of its turn.
	Through ballot.Mark `json:"through"`
	Digest  string      `json:"digest"`
}

// fence is a decision that a batch carries, on condition of its conversation's last one.
type fence struct {
	at       names.Path
	after    uint64
	decision decisionEntry
}

func (f fence) record() record { return record{state: state{Decision: &f.decision}} }

var errDecided = errors.New("another worker has decided")

// Decision is what has become of a turn's commit. Only the caller whose commit was not written learns why.
type Decision struct {
	Written bool
	// Refusals are the documents that were in the way. A new draft may get past them.
	Refusals Refusals
	// Fault is a cause that no new draft would mend.
	Fault error
	// Repeated says that an earlier run of the same messages has written other documents.
	Repeated bool
}

var errRepeated = errors.New("documents have been written for these messages already, before the conversation was restored from a backup")

// LastDecision returns what the ballot of a conversation's next prepare must name. It is for turngate's own workers.
func (g *Gate) LastDecision(ctx context.Context, conversation string) (uint64, error) {
	last, err := g.archive.head(ctx, names.Decisions(names.Key(conversation)))
	return last.seq, err
}

// Decide writes a turn's commit or, if that is nil or cannot be written, makes sure that it never is. Whoever asks
// about the same ballot, and however often, hears the same. It is for turngate's own workers.
func (g *Gate) Decide(ctx context.Context, b ballot.Ballot, c *Commit) (d Decision, _ error) {
	for try := 1; ; try++ {
		head, err := g.archive.head(ctx, names.Decisions(names.Key(b.Conversation)))
		if err != nil {
			return Decision{}, err
		}
		var last decisionEntry
		if head.Decision != nil {
			last = *head.Decision
		}
		if last.Prepare == b.Prepare && last.Written {
			return Decision{Written: true}, nil
		}
		if last.Prepare == b.Prepare || head.seq > b.Decided {
			d.Written = false
			return d, nil
		}
		// This is the ballot's own condition, unless the read is old, which the condition then shows, or the stream has lost entries.
		f := fence{at: names.Decisions(names.Key(b.Conversation)), after: head.seq, decision: decisionEntry{Prepare: b.Prepare, Latest: last.Latest}}
		switch {
		case c == nil:
		case !last.Latest.Through.Reaches(b.First):
			d, err = g.commitBehind(ctx, f, b, *c)
			if d.Written || err != nil {
				return d, err
			}
		case last.Latest.Digest == c.digestFor(b):
			d.Written = true
		default:
			d = Decision{Fault: errRepeated, Repeated: true}
		}
		f.decision.Written = d.Written
		if _, err := g.archive.append(ctx, f.at, f.record(), f.after, ""); !errors.Is(err, stream.ErrRefused) {
			return d, unavailable(err)
		}
		if d.Refusals != nil || d.Fault != nil {
			c = nil
		}
		if err := raceBackoff.Sleep(ctx, try); err != nil {
			return Decision{}, unavailable(err)
		}
	}
}

// commitBehind writes a commit together with the decision for it, or says why not.
func (g *Gate) commitBehind(ctx context.Context, f fence, b ballot.Ballot, c Commit) (Decision, error) {
	c.IdempotencyKey = ""
	f.decision.Written = true
	f.decision.Latest = turnCommit{Through: b.Last, Digest: c.digestFor(b)}
	writes, err := g.batchOf(ctx, c)
	if err == nil {
		writes.fence = &f
		_, err = g.together(ctx, writes)
	}
	refusals, refused := errors.AsType[Refusals](err)
	switch {
	case refused:
		return Decision{Refusals: refusals}, nil
	case errors.Is(err, errDecided):
		return Decision{}, nil // The caller's append is refused as well, and it then reads the decision.
	case errors.Is(err, ErrInvalid), errors.Is(err, ErrTooLarge), errors.Is(err, ErrNotFound):
		return Decision{Fault: err}, nil
	}
	return Decision{Written: err == nil}, err
}

// digestFor is the same for two commits if they make the same changes for the same messages.
// It has the turn's id, so that nobody can test a guess at the content once the conversation is erased.
func (c Commit) digestFor(b ballot.Ballot) string {
	parts := []string{b.Turn, strconv.FormatInt(b.Last.At.UnixNano(), 10)}
	for _, w := range c.Writes {
		parts = append(parts, string(w.Operation), w.Path, w.To, string(w.Content), fmt.Sprintf("%q %d", w.Edits, w.Reverts))
	}
	return digest(parts...)
}

// checkFence returns errDecided if a batch's fence has been passed.
func (g *Gate) checkFence(ctx context.Context, f *fence) error {
	if f == nil {
		return nil
	}
	last, err := g.archive.head(ctx, f.at)
	if err == nil && last.seq != f.after {
		return errDecided
	}
	return err
}
