package gate

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/turngate/turngate/internal/ballot"
	"github.com/turngate/turngate/internal/names"
)

// decisionEntry settles whether a turn's commit is written. It is a stored format, listed in docs/storage.md.
type decisionEntry struct {
	// Prepare is the id of the prepare in the conversation's log.
	Prepare string `json:"prepare"`
	Written bool   `json:"written,omitempty"`
	// Latest is the conversation's latest commit that was written, which may be this one.
	Latest turnCommit `json:"latest,omitzero"`
}

// decision returns a record's decision, or the zero one.
func (r record) decision() decisionEntry {
	if r.Decision == nil {
		return decisionEntry{}
	}
	return *r.Decision
}

// turnCommit lets a turn that runs again after a restore find that its documents have been written.
type turnCommit struct {
	// Through is the newest message of its turn.
	Through ballot.Mark `json:"through"`
	Digest  string      `json:"digest"`
}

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

var (
	errDecided  = errors.New("the commit has been decided already")
	errRepeated = errors.New("documents have been written for these messages already, before the conversation was restored from a backup")
)

// LastDecision returns what the ballot of a conversation's next prepare must name. It is for turngate's own workers.
func (g *Gate) LastDecision(ctx context.Context, conversation string) (uint64, error) {
	last, err := g.archive.head(ctx, names.Decisions(names.Key(conversation)))
	return last.seq, err
}

// Decide writes a turn's commit or, if that is nil or cannot be written, makes sure that it never is. Whoever asks
// about the same ballot, and however often, hears the same. It is for turngate's own workers.
func (g *Gate) Decide(ctx context.Context, b ballot.Ballot, c *Commit) (Decision, error) {
	p := proposal{Ballot: b}
	head, err := g.readHead(ctx, p.at()) // A swap starts from the record in memory, and this makes that current.
	if err != nil {
		return Decision{}, err
	}
	var failure Decision
	if c != nil {
		p.digest = c.digestFor(b)
	}
	if c != nil && p.mayFollow(head) {
		d, err := g.writeCommit(ctx, p, *c)
		if d.Written || err != nil {
			return d, err
		}
		failure = d
	}
	var d Decision
	_, err = g.swapOne(ctx, p.at(), func(head record) (next record, err error) {
		d, next, err = p.settle(head, failure)
		return next, err
	})
	if errors.Is(err, errDecided) {
		return d, nil
	}
	return d, err
}

// writeCommit writes a commit together with the decision for it, or says why not.
func (g *Gate) writeCommit(ctx context.Context, p proposal, c Commit) (Decision, error) {
	c.IdempotencyKey = ""
	b, err := g.batchOf(ctx, c)
	if err == nil {
		b.turn = &p
		b.commit = p.Prepare
		_, err = g.apply(ctx, b)
	}
	refusals, refused := errors.AsType[Refusals](err)
	switch {
	case refused:
		return Decision{Refusals: refusals}, nil
	case errors.Is(err, errDecided):
		return Decision{}, nil
	case errors.Is(err, ErrInvalid), errors.Is(err, ErrTooLarge), errors.Is(err, ErrNotFound):
		return Decision{Fault: err}, nil
	}
	return Decision{Written: err == nil}, err
}

// proposal is a ballot that awaits its decision. Its methods are pure, and their head is the conversation's last decision.
type proposal struct {
	ballot.Ballot
	// digest is that of the turn's commit, or empty if there is none to write.
	digest string
}

func (p proposal) at() names.Path { return names.Decisions(names.Key(p.Conversation)) }

// isDecided reports whether the ballot has its decision, or a later one has fenced it.
func (p proposal) isDecided(head record) bool {
	return head.decision().Prepare == p.Prepare || head.seq > p.Decided
}

// repeats reports whether an earlier run of the same messages has written documents.
func (p proposal) repeats(head record) bool {
	return p.digest != "" && head.decision().Latest.Through.Reaches(p.First)
}

// mayFollow reports whether the commit may still be written.
func (p proposal) mayFollow(head record) bool { return !p.isDecided(head) && !p.repeats(head) }

// accepted returns the decision that lands together with the commit.
func (p proposal) accepted() record {
	latest := turnCommit{Through: p.Last, Digest: p.digest}
	return record{state: state{Decision: &decisionEntry{Prepare: p.Prepare, Written: true, Latest: latest}}}
}

// settle decides a ballot whose commit this caller has not written, because of a failure or because there is none.
// It returns the record to append, or errDecided if the decision stands already.
func (p proposal) settle(head record, failure Decision) (Decision, record, error) {
	last, d := head.decision(), failure
	switch {
	case last.Prepare == p.Prepare && last.Written:
		return Decision{Written: true}, record{}, errDecided
	case p.isDecided(head):
		return failure, record{}, errDecided
	case p.repeats(head) && last.Latest.Digest == p.digest:
		d = Decision{Written: true}
	case p.repeats(head):
		d = Decision{Fault: errRepeated, Repeated: true}
	}
	return d, record{state: state{Decision: &decisionEntry{Prepare: p.Prepare, Written: d.Written, Latest: last.Latest}}}, nil
}

// digestFor is the same for two commits if they make the same changes for the same messages.
// It has the turn's id, so that nobody can test a guess at the content once the conversation is erased.
func (c Commit) digestFor(b ballot.Ballot) string {
	parts := []string{b.Turn, strconv.FormatInt(b.Last.At.UnixNano(), 10)}
	for _, w := range c.Writes {
		parts = append(parts, string(w.Operation), w.Path, w.To, string(w.Content), fmt.Sprintf("%q %d", quotable(w.Edits), w.Reverts))
	}
	return digest(parts...)
}
